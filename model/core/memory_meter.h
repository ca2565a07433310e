// Lets the owner of a tagger know of the memory that it is about to take, and refuse it.
#pragma once

#include <cstddef>
#include <functional>
#include <new>

namespace chaintag {

// The sum of some claims. For one thread.
struct MemoryMeter {
  size_t bytes = 0;
  // Asked before the sum rises to what it is given. If it is empty, all is allowed.
  std::function<bool(size_t)> allows = {};
  // Asked first, if what it is given would be added to a cache that could do without.
  std::function<bool(size_t)> can_spare = {};
};

// The most that one owner of scratch space has needed. The meter may be null.
class MemoryClaim {
 public:
  explicit MemoryClaim(MemoryMeter* meter) : meter_(meter) {}
  MemoryClaim(const MemoryClaim&) = delete;
  ~MemoryClaim() { Lower(0); }

  size_t bytes() const { return bytes_; }
  MemoryMeter* meter() const { return meter_; }

  bool TryRaise(size_t bytes) {
    if (bytes <= bytes_) return true;
    if (meter_ != nullptr) {
      if (meter_->allows && !meter_->allows(meter_->bytes + bytes - bytes_)) return false;
      meter_->bytes += bytes - bytes_;
    }
    bytes_ = bytes;
    return true;
  }
  bool TryRaiseForCache(size_t bytes) {
    const bool is_wanted = bytes <= bytes_ || meter_ == nullptr || !meter_->can_spare ||
                           meter_->can_spare(bytes - bytes_);
    return is_wanted && TryRaise(bytes);
  }
  // A refusal looks like a failure of the allocation that it is for.
  void Raise(size_t bytes) {
    if (!TryRaise(bytes)) throw std::bad_alloc();
  }
  void Lower(size_t bytes) {
    if (meter_ != nullptr) meter_->bytes -= bytes_ - bytes;
    bytes_ = bytes;
  }

 private:
  MemoryMeter* const meter_;
  size_t bytes_ = 0;
};

}  // namespace chaintag
