#include "model/dataset/memory_guard.h"

#include "model/core/system.h"

namespace chaintag {

MemoryGuard::MemoryGuard(const DatasetOptions& options)
    : limit_(options.max_memory != 0 ? options.max_memory : TotalMemory()) {}

absl::Status MemoryGuard::Check(size_t more) const {
  // What it has is in vectors, one of which may be about to double.
  const size_t need = ResidentMemory() / 8 * 9 + more;
  if (need <= limit_) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("the data read so far would need about {} MiB, but there are {} MiB. Use less "
                  "data, a template with fewer lines, or more memory (--max-memory)",
                  (need >> 20) + 1, limit_ >> 20));
}

absl::Status MemoryGuard::CheckEvery(size_t positions, size_t more) {
  constexpr size_t kPositionsBetweenLooks = 1000;
  if ((unchecked_positions_ += positions) < kPositionsBetweenLooks) return absl::OkStatus();
  unchecked_positions_ = 0;
  return Check(more);
}

}  // namespace chaintag
