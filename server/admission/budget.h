// The server's two budgets: --max-memory, and within it --max-bytes-in-flight.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <utility>

#include "server/settings.h"

namespace chaintag {

// One holder's part of a total that threads share. It is given back with the object.
class Charge {
 public:
  explicit Charge(std::atomic<size_t>& total) : total_(total) {}
  Charge(const Charge&) = delete;
  ~Charge() { Set(0); }

  size_t bytes() const { return bytes_; }
  void Set(size_t bytes) {
    if (bytes != bytes_) total_ += bytes - std::exchange(bytes_, bytes);
  }
  // Does nothing if that would raise the total past `ceiling`.
  bool TrySet(size_t bytes, size_t ceiling);

 private:
  std::atomic<size_t>& total_;
  size_t bytes_ = 0;
};

// All that a call holds, in bytes.
struct Need {
  size_t in_flight = 0;  // Its request and its reply, as they are on the wire.
  size_t memory = 0;
};

absl::Status Overloaded(std::string_view why);

// Any thread may call it.
class Budget {
 public:
  explicit Budget(const Settings& settings);

  size_t limit() const { return limit_; }
  size_t memory_held() const { return memory_; }
  size_t bytes_in_flight() const { return in_flight_; }
  // What the process and its models leave for calls.
  size_t capacity() const { return limit_ - std::min<size_t>(limit_, lasting_); }
  // A call that needs more memory is too large.
  size_t LargestCall() const;
  // The most that an estimate may reserve. It leaves room for small calls, and to be wrong.
  Need LargestEstimate() const {
    return {max_in_flight_ - max_in_flight_ / 8, capacity() - capacity() / 8};
  }

  // Calls that outgrow their estimates in a full budget could all fail in turn. So for a while
  // after one has, estimates are multiplied by a caution.
  void NoteShortfall() { short_at_ = std::chrono::steady_clock::now(); }
  size_t CautionAt(std::chrono::steady_clock::time_point now) const {
    return now < short_at_.load() + std::chrono::seconds(10) ? 4 : 1;
  }

  // Holds back the calls that would keep this need waiting, until it is called with none.
  void MakeWayFor(std::optional<Need> need);

  // Frees one tagger that has been idle for that long, or returns false.
  using Reclaim = std::function<bool(std::chrono::seconds)>;
  // Before any call.
  void ReclaimWith(Reclaim reclaim) { reclaim_ = std::move(reclaim); }
  // Frees idle taggers for as long as they hold more than their share.
  void TrimIdle();

 private:
  friend class Lease;
  friend class ModelCharge;
  friend class TaggerCharge;

  const size_t limit_;
  const size_t max_in_flight_;
  std::atomic<size_t> memory_;
  // Parts of that: the process with its models, what taggers keep, and what idle ones do.
  std::atomic<size_t> lasting_;
  std::atomic<size_t> kept_ = 0;
  std::atomic<size_t> idle_ = 0;
  std::atomic<size_t> large_ = 0;  // What calls hold that each have over a quarter.
  std::atomic<size_t> held_back_above_ = SIZE_MAX;
  std::atomic<size_t> in_flight_ = 0;
  std::atomic<size_t> waiting_in_flight_ = 0;
  std::atomic<std::chrono::steady_clock::time_point> short_at_ =
      std::chrono::steady_clock::time_point::min();
  Reclaim reclaim_ = [](std::chrono::seconds /*idle*/) { return false; };
};

// A call's share of the budgets. For one thread at a time.
class Lease {
 public:
  explicit Lease(Budget& budget)
      : budget_(budget),
        in_flight_(budget.in_flight_),
        waiting_(budget.waiting_in_flight_),
        memory_(budget.memory_),
        large_(budget.large_) {}

  Budget& budget() const { return budget_; }
  Need held() const { return {in_flight_.bytes(), memory_.bytes()}; }

  // Fails as overload if it does not fit now, and as too large if it never would.
  absl::Status Claim(Need need);
  // The same for a call that has yet to begin, which may also have to let an older one go first.
  absl::Status ClaimInTurn(Need need);
  // For bytes that already exist, on the wire and in memory alike.
  void Hold(size_t bytes) {
    in_flight_.Set(bytes);
    memory_.Set(bytes);
    large_.Set(0);
  }
  void SetWaiting(bool is_waiting) { waiting_.Set(is_waiting ? in_flight_.bytes() : 0); }

 private:
  bool ClaimInFlight(size_t bytes);
  bool ClaimMemory(size_t bytes);

  Budget& budget_;
  Charge in_flight_;
  Charge waiting_;
  Charge memory_;
  Charge large_;
};

// The memory of one loaded model. For one thread at a time.
class ModelCharge {
 public:
  explicit ModelCharge(Budget& budget)
      : budget_(budget), memory_(budget.memory_), lasting_(budget.lasting_) {}

  // Fails if that would leave calls next to nothing. Otherwise gives those under way some seconds
  // to make room.
  absl::Status Claim(size_t bytes);
  // A model that is being loaded or retired makes calls wait, but makes none too large.
  void SetLasting(bool is_lasting) { lasting_.Set(is_lasting ? memory_.bytes() : 0); }

 private:
  Budget& budget_;
  Charge memory_;
  Charge lasting_;
};

// What a tagger keeps from one call to the next. For one thread at a time.
class TaggerCharge {
 public:
  explicit TaggerCharge(Budget& budget)
      : budget_(budget), memory_(budget.memory_), kept_(budget.kept_), idle_(budget.idle_) {}

  void SetBusy() { idle_.Set(0); }
  void SetIdle(size_t bytes) {
    memory_.Set(bytes);
    kept_.Set(bytes);
    idle_.Set(bytes);
  }
  // Whether caches have room for this much more, which is then set aside.
  bool TryCache(size_t more);

 private:
  Budget& budget_;
  Charge memory_;
  Charge kept_;
  Charge idle_;
};

}  // namespace chaintag
