#include "server/transports/grpc_internals.h"

#include <fcntl.h>
#include <grpcpp/alarm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <future>

// The library exports this, but installs no header for it.
namespace grpc_core {
class Server {
 public:
  void SendGoaways();
};
}  // namespace grpc_core

namespace chaintag {
namespace {

std::mutex lingering_mutex;
Lingerer* grpc_lingerer = nullptr;
double grpc_patience = 0;

bool Linger(int socket) {
  const std::lock_guard lock(lingering_mutex);
  // gRPC goes on to close its own descriptor.
  const int copy = grpc_lingerer == nullptr ? -1 : fcntl(socket, F_DUPFD_CLOEXEC, 0);
  if (copy >= 0) grpc_lingerer->Take(copy, grpc_patience);
  return copy >= 0;
}

}  // namespace

void LingerAfterGrpc(Lingerer* lingerer, double patience) {
  const std::lock_guard lock(lingering_mutex);
  grpc_lingerer = lingerer;
  grpc_patience = patience;
}

void SendGoaways(grpc::Server& server) {
  // It needs the context that gRPC's own threads have, as when they run an alarm's callback.
  const auto sent = std::make_shared<std::promise<void>>();
  grpc::Alarm alarm;
  const std::future<void> done = sent->get_future();
  alarm.Set(std::chrono::system_clock::now(), [&server, sent](bool /*ok*/) {
    reinterpret_cast<grpc_core::Server*>(server.c_server())->SendGoaways();
    sent->set_value();
  });
  done.wait();
}

}  // namespace chaintag

// A program's own definition takes the place of the C library's, for its libraries too. Nothing
// here but gRPC asks for both directions at once.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int shutdown(int socket, int how) noexcept {
  if (how == SHUT_RDWR && chaintag::Linger(socket)) return 0;
  return static_cast<int>(syscall(SYS_shutdown, socket, how));
}
