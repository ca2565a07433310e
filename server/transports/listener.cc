#include "server/transports/listener.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "server/transports/sockets.h"

namespace chaintag {
namespace {

uint64_t InodeOf(int socket) {
  struct stat facts{};
  return fstat(socket, &facts) == 0 ? facts.st_ino : 0;
}

void TurnOn(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(const std::string& host, uint16_t port) {
  const auto address_of = [&](std::string_view own_port) {
    return fmt::format(fmt::runtime(!host.contains(':') ? "{}:{}" : "[{}]:{}"), host, own_port);
  };
  const std::string asked = address_of(std::to_string(port));
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
      error != 0) {
    return Invalid("cannot listen on {}: {}", asked, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  auto listener = std::make_unique<Listener>(
      socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  TurnOn(listener->socket_, SOL_SOCKET, SO_REUSEADDR);
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  auto* bound_address = reinterpret_cast<sockaddr*>(&bound);
  if (bind(listener->socket_, found->ai_addr, found->ai_addrlen) != 0 ||
      listen(listener->socket_, SOMAXCONN) != 0 ||
      getsockname(listener->socket_, bound_address, &size) != 0) {
    return Invalid("cannot listen on {}: {}", asked, std::strerror(errno));
  }
  std::array<char, NI_MAXSERV> own_port{};
  std::array<char, NI_MAXHOST> own_host{};
  getnameinfo(bound_address, size, own_host.data(), own_host.size(), own_port.data(),
              own_port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string_view number = own_host.data();
  listener->is_loopback_ =
      number == "::1" || number.starts_with("127.") || number.starts_with("::ffff:127.");
  listener->address_ = address_of(own_port.data());
  listener->port_ = std::stoi(own_port.data());
  return listener;
}

// Through a copy of the descriptor, which cannot become another's between the check and the cut.
void Listener::Connection::Cut() const {
  const int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
  if (const int own = copy >= 0 ? copy : socket; InodeOf(own) == inode) {
    shutdown(own, SHUT_WR);
    shutdown(own, SHUT_RD);
  }
  if (copy >= 0) close(copy);
}

size_t Listener::CountOpen() {
  std::erase_if(connections_,
                [](const Connection& each) { return InodeOf(each.socket) != each.inode; });
  return connections_.size();
}

void Listener::CutConnections() {
  for (const Connection& connection : std::exchange(connections_, {})) connection.Cut();
}

void Listener::CloseIdlest(size_t count, Transport& transport) {
  std::vector<std::pair<int64_t, size_t>> idle;  // Minus the silence, and the index.
  for (size_t index = 0; index < connections_.size(); ++index) {
    const SocketFacts facts = SocketFacts::Of(connections_[index].socket);
    if (facts.undelivered + facts.unread == 0) idle.emplace_back(-facts.silence.count(), index);
  }
  std::sort(idle.begin(), idle.end());
  // Second, so that a request which has been read from the kernel by now is seen here.
  const absl::flat_hash_set<uint16_t> busy = transport.BusyPeers();
  for (const auto& [silence, index] : idle) {
    Connection& connection = connections_[index];
    if (busy.contains(PeerPort(connection.socket))) continue;
    connection.Cut();
    connection.socket = -1;
    if (--count == 0) break;
  }
  std::erase_if(connections_, [](const Connection& each) { return each.socket < 0; });
}

void Listener::Start(size_t limit, Metrics& metrics, Transport& transport) {
  const auto take = [this, limit, &metrics, &transport](int socket) {
    // Several at once, since finding them means looking at all.
    if (connections_.size() >= limit && CountOpen() >= limit)
      CloseIdlest(limit / 32 + 1, transport);
    if (connections_.size() >= limit) {
      close(socket);
      return metrics.CountRefusedConnection();
    }
    TurnOn(socket, IPPROTO_TCP, TCP_NODELAY);
    connections_.push_back({socket, InodeOf(socket)});
    transport.Take(socket);
  };
  thread_ = std::jthread([this, take](const std::stop_token& stop) {
    constexpr int kMillisecondsToStop = 50;
    for (size_t left = SOMAXCONN; left > 0; left -= stop.stop_requested() ? 1 : 0) {
      if (const int socket = accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
          socket >= 0) {
        take(socket);
      } else if (stop.stop_requested()) {
        return;
      } else if (pollfd arrival{socket_, POLLIN, 0}; errno == EAGAIN) {
        poll(&arrival, 1, kMillisecondsToStop);
      } else {
        // Out of descriptors, perhaps, which trying again at once would not mend.
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
    }
  });
}

void Listener::Stop() {
  thread_ = {};
  if (socket_ >= 0) close(std::exchange(socket_, -1));
}

}  // namespace chaintag
