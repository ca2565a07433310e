// A socket that is closed answers whatever the client sends next with a reset, which destroys the
// part of a reply that has yet to be read. Clients do send: window updates, pings, a pipelined
// request. So a connection's last reply is followed only by an end of output, and the socket is
// closed once the client has finished with it.
#pragma once

#include <chrono>
#include <deque>
#include <mutex>

#include "server/settings.h"

namespace chaintag {

// Any thread may call it.
class Lingerer {
 public:
  explicit Lingerer(const Settings& settings) : settings_(settings) {}
  ~Lingerer();

  // Takes over a socket. Once all has been delivered, a silent client gets `patience` seconds to
  // close its side.
  void Take(int socket, double patience);
  // Discards input, and closes what is done. Call it many times a second.
  void Tick();
  bool IsEmpty() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Closing {
    int socket;
    std::chrono::duration<double> patience;
    size_t undelivered = SIZE_MAX;
    Clock::time_point delivered_at = Clock::now();  // When that last fell.
    Clock::time_point heard_at = delivered_at;
  };

  bool IsDone(Closing& closing, Clock::time_point now) const;

  const Settings& settings_;
  mutable std::mutex mutex_;
  std::deque<Closing> closings_;
};

}  // namespace chaintag
