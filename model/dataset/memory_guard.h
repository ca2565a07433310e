#pragma once

#include "model/dataset/dataset_options.h"

namespace chaintag {

// Refuses a job before it takes more than --max-memory, or than the process may use.
class MemoryGuard {
 public:
  explicit MemoryGuard(const DatasetOptions& options);

  size_t limit() const { return limit_; }

  // For a job that is still reading, and will take at least `more` bytes than it has now.
  absl::Status Check(size_t more) const;
  // The same, but it looks only once in so many positions.
  absl::Status CheckEvery(size_t positions, size_t more);

 private:
  const size_t limit_;
  size_t unchecked_positions_ = 0;
};

}  // namespace chaintag
