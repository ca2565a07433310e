#include "server/admission/budget.h"

#include <thread>

#include "model/core/system.h"

namespace chaintag {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;
// Large calls leave this fraction of a budget to small ones, which take at most an eighth of it
// each.
constexpr size_t kPartForSmallCalls = 16;

size_t LargestSmall(size_t capacity) { return capacity / kPartForSmallCalls / 8; }
size_t SmallestLarge(size_t capacity) { return capacity / 4; }

size_t CeilingFor(size_t bytes, size_t capacity) {
  return capacity - (bytes <= LargestSmall(capacity) ? 0 : capacity / kPartForSmallCalls);
}

// The rest is for the kernel's socket buffers, which count against a container too.
size_t DefaultLimit() { return TotalMemory() / 5 * 4; }

// The libraries once they have been used, and each thread's stack and small scratch space.
size_t BytesOfProcess(size_t threads, size_t limit) {
  return std::min(ResidentMemory(), limit / 2) +
         std::min(limit / 8, (16 + 8 * threads) * kMebibyte);
}

}  // namespace

bool Charge::TrySet(size_t bytes, size_t ceiling) {
  for (size_t total = total_; bytes <= bytes_ || total - bytes_ + bytes <= ceiling;) {
    if (!total_.compare_exchange_weak(total, total - bytes_ + bytes)) continue;
    bytes_ = bytes;
    return true;
  }
  return false;
}

absl::Status Overloaded(std::string_view why) {
  return absl::ResourceExhaustedError(
      fmt::format("the server is overloaded ({}); try again shortly", why));
}

Budget::Budget(const Settings& settings)
    : limit_(settings.max_memory != 0 ? settings.max_memory : DefaultLimit()),
      max_in_flight_(settings.max_bytes_in_flight),
      memory_(BytesOfProcess(settings.threads, limit_)),
      lasting_(memory_.load()) {}

size_t Budget::LargestCall() const { return CeilingFor(SIZE_MAX, capacity()); }

void Budget::TrimIdle() {
  while (idle_ > capacity() / 2 && reclaim_({})) continue;
}

// While it waits for a large call, which may run for long, others can use the room meanwhile.
void Budget::MakeWayFor(std::optional<Need> need) {
  held_back_above_ = !need                                   ? SIZE_MAX
                     : large_ + need->memory > LargestCall() ? SmallestLarge(capacity())
                                                             : LargestSmall(capacity());
}

absl::Status Lease::ClaimInTurn(Need need) {
  const bool is_held_back =
      need.memory > budget_.held_back_above_ && need.memory <= budget_.LargestCall();
  return is_held_back ? Overloaded("its memory is in use") : Claim(need);
}

absl::Status Lease::Claim(Need need) {
  const size_t before = in_flight_.bytes();
  if (const size_t most = budget_.LargestCall(); need.memory > std::max(most, memory_.bytes())) {
    return TooLarge(
        "the call needs about {} MiB, but the server's --max-memory leaves {} MiB for one. Send "
        "smaller batches or shorter sequences, or ask for less",
        need.memory / kMebibyte + 1, most / kMebibyte);
  }
  if (!ClaimInFlight(need.in_flight)) return Overloaded("too many bytes are in flight");
  if (ClaimMemory(need.memory)) return absl::OkStatus();
  in_flight_.Set(before);
  return Overloaded("its memory is in use");
}

bool Lease::ClaimInFlight(size_t bytes) {
  const size_t limit = budget_.max_in_flight_;
  if (in_flight_.TrySet(bytes, CeilingFor(bytes, limit))) return true;
  // A call that is past the limit by itself goes once next to nothing else is under way.
  const size_t others_waiting = budget_.waiting_in_flight_ - waiting_.bytes();
  return in_flight_.TrySet(bytes, bytes + others_waiting + limit / kPartForSmallCalls);
}

bool Lease::ClaimMemory(size_t bytes) {
  const size_t capacity = budget_.capacity();
  const size_t ceiling = budget_.limit_ - capacity + CeilingFor(bytes, capacity);
  while (!memory_.TrySet(bytes, ceiling)) {
    const bool idle_would_do = budget_.memory_ + bytes - memory_.bytes() <= ceiling + budget_.idle_;
    if (!idle_would_do || !budget_.reclaim_({})) return false;
  }
  large_.Set(bytes > SmallestLarge(capacity) ? bytes : 0);
  return true;
}

bool TaggerCharge::TryCache(size_t more) {
  // Taggers that are in use are idle between slices, and must not take each other's place.
  while (!kept_.TrySet(kept_.bytes() + more, budget_.capacity() / 3)) {
    if (!budget_.reclaim_(std::chrono::seconds(1))) return false;
  }
  return true;
}

absl::Status ModelCharge::Claim(size_t bytes) {
  constexpr size_t kLeastForCalls = 16 * kMebibyte;
  constexpr std::chrono::seconds kLongestWait{5};
  if (const size_t left = budget_.capacity(); bytes + kLeastForCalls > left) {
    return absl::ResourceExhaustedError(
        fmt::format("it needs about {} MiB, but --max-memory leaves {} MiB", bytes / kMebibyte + 1,
                    (left - std::min(left, kLeastForCalls)) / kMebibyte));
  }
  memory_.Set(bytes);
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (budget_.memory_ > budget_.limit_ && std::chrono::steady_clock::now() < deadline) {
    if (!budget_.reclaim_({})) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return absl::OkStatus();
}

}  // namespace chaintag
