#include "server/admission/waiting_room.h"

#include <vector>

namespace chaintag {

WaitingRoom::WaitingRoom(Budget& budget, double longest_wait_seconds)
    : budget_(budget),
      longest_wait_(longest_wait_seconds),
      thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

// Waiters hold their requests. Together, they must not hold what one of them is waiting for.
bool WaitingRoom::CouldAllGoOn(const Waiter& newcomer) const {
  size_t held = 0;
  size_t most_lacking = 0;
  const auto count = [&](const Waiter& waiter) {
    const size_t own = waiter.lease->held().memory;
    held += own;
    most_lacking = std::max(most_lacking, waiter.need.memory - std::min(own, waiter.need.memory));
  };
  std::for_each(waiters_.begin(), waiters_.end(), count);
  count(newcomer);
  return waiters_.empty() || held + most_lacking <= budget_.LargestCall();
}

void WaitingRoom::Add(Waiter waiter) {
  std::unique_lock lock(mutex_);
  if (!CouldAllGoOn(waiter)) {
    lock.unlock();
    return waiter.done(Overloaded("its memory is in use"));
  }
  waiter.lease->SetWaiting(true);
  waiters_.push_back(std::move(waiter));
  wake_.notify_one();
}

// It looks often, and only while calls wait, so that giving memory back need tell nobody.
void WaitingRoom::Watch(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::vector<std::pair<Waiter, absl::Status>> leaving;
    std::unique_lock lock(mutex_);
    wake_.wait(lock, stop, [this] { return !waiters_.empty(); });
    const auto now = std::chrono::steady_clock::now();
    bool is_oldest = true;
    waiters_.remove_if([&](Waiter& waiter) {
      const absl::Status status =
          is_oldest ? waiter.lease->Claim(waiter.need) : waiter.lease->ClaimInTurn(waiter.need);
      if (absl::IsResourceExhausted(status) && !waiter.stop.stop_requested() &&
          now - waiter.since < longest_wait_) {
        is_oldest = false;
        return false;
      }
      waiter.lease->SetWaiting(false);
      leaving.emplace_back(std::move(waiter), status);
      return true;
    });
    constexpr std::chrono::milliseconds kLongestOvertaken{250};
    const bool is_overdue = !waiters_.empty() && now - waiters_.front().since > kLongestOvertaken;
    budget_.MakeWayFor(is_overdue ? std::optional(waiters_.front().need) : std::nullopt);
    lock.unlock();
    for (const auto& [waiter, status] : leaving) waiter.done(status);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace chaintag
