#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "server/admission/budget.h"

namespace chaintag {

// Holds the calls that do not fit in the budget yet. Each goes on as soon as it fits, so a large
// one holds up no small one, but those of medium size make way for the oldest. Any thread may call
// it.
class WaitingRoom {
 public:
  WaitingRoom(Budget& budget, double longest_wait_seconds);

  struct Waiter {
    Lease* lease;
    Need need;
    std::stop_token stop;
    // Called once, on any thread: with OK if the lease now holds what is needed.
    std::function<void(absl::Status)> done;
    std::chrono::steady_clock::time_point since = std::chrono::steady_clock::now();
  };
  void Add(Waiter waiter);

 private:
  bool CouldAllGoOn(const Waiter& newcomer) const;
  void Watch(const std::stop_token& stop);

  Budget& budget_;
  const std::chrono::duration<double> longest_wait_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::list<Waiter> waiters_;
  std::jthread thread_;
};

}  // namespace chaintag
