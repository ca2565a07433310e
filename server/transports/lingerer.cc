#include "server/transports/lingerer.h"

#include <sys/socket.h>
#include <unistd.h>

#include "server/transports/sockets.h"

namespace chaintag {

Lingerer::~Lingerer() {
  for (const Closing& closing : closings_) close(closing.socket);
}

void Lingerer::Take(int socket, double patience) {
  shutdown(socket, SHUT_WR);
  const std::lock_guard lock(mutex_);
  closings_.push_back({socket, std::chrono::duration<double>(patience)});
  // Never so few that a small limit on connections costs a reply.
  constexpr size_t kLeastRoom = 1024;
  if (closings_.size() <= std::max(kLeastRoom, settings_.max_connections)) return;
  close(closings_.front().socket);
  closings_.pop_front();
}

bool Lingerer::IsDone(Closing& closing, Clock::time_point now) const {
  // With MSG_TRUNC, TCP discards input without copying it anywhere.
  constexpr size_t kAllThatWaits = size_t{1} << 30;
  const ssize_t heard = recv(closing.socket, nullptr, kAllThatWaits, MSG_TRUNC | MSG_DONTWAIT);
  // After a reset, what was undelivered stays so.
  const SocketFacts facts = SocketFacts::Of(closing.socket);
  if (facts.is_over) return true;
  if (heard > 0) closing.heard_at = now;
  if (facts.undelivered < closing.undelivered) {
    closing.undelivered = facts.undelivered;
    closing.delivered_at = closing.heard_at = now;
  }
  return (closing.undelivered == 0 && (heard == 0 || now - closing.heard_at > closing.patience)) ||
         now - closing.delivered_at > std::chrono::duration<double>(settings_.io_timeout);
}

void Lingerer::Tick() {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  std::erase_if(closings_, [&](Closing& closing) {
    const bool is_done = IsDone(closing, now);
    if (is_done) close(closing.socket);
    return is_done;
  });
}

bool Lingerer::IsEmpty() const {
  const std::lock_guard lock(mutex_);
  return closings_.empty();
}

}  // namespace chaintag
