#pragma once

#include <mutex>

#include "server/admission/budget.h"

namespace chaintag {

// What one call has reserved, by its parts. They begin as estimates, and a part that turns out
// larger takes more of the budget or fails. The threads that work on the call may share it.
class Reservation {
 public:
  struct Parts {
    size_t request = 0;
    size_t decoded = 0;
    size_t scratch = 0;  // Of all the threads.
    size_t reply = 0;
    size_t reply_copies = 0;  // How many times over the reply is held while it is made.

    Need Total() const {
      return {request + reply, request + decoded + scratch + reply * reply_copies};
    }
    // An estimate may be far too high, so it is never what makes a call too large.
    void CutEstimatesTo(Need most);
  };

  explicit Reservation(Lease& lease) : lease_(lease) {}

  // For before the threads begin.
  Parts& parts() { return parts_; }

  // Scratch space comes and goes, and the reply only grows.
  absl::Status UseScratch(size_t more);
  void ReturnScratch(size_t bytes) { scratch_used_ -= bytes; }
  absl::Status CoverReply(size_t total);

 private:
  absl::Status Cover(size_t Parts::* part, size_t bytes);

  Lease& lease_;
  std::atomic<size_t> scratch_used_ = 0;
  std::mutex mutex_;
  Parts parts_;
  size_t reply_used_ = 0;
};

}  // namespace chaintag
