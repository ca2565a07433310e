// The stated limits. Input past one gets a quick refusal that names it.
#pragma once

#include <cstddef>

#include "model/core/status.h"

namespace chaintag {

inline constexpr size_t kMaxMessageBytes = size_t{64} << 20;
inline constexpr size_t kMaxSequencesPerCall = 10'000;
inline constexpr size_t kMaxColumns = 1'000;
inline constexpr size_t kMaxLabels = 4'096;
inline constexpr size_t kMaxDimension = 65'536;
inline constexpr size_t kMaxThreads = 1'024;
inline constexpr size_t kMaxNameBytes = (size_t{4} << 30) - 1;  // Of all of a model's features.

inline constexpr size_t kMaxWholeFileBytes = size_t{512} << 20;  // Of one that is read at once.

// With these two, no score can overflow single precision.
inline constexpr float kMaxValue = 1e15F;  // Of a named feature, a vector's element or a bias.
inline constexpr float kMaxWeight = 1e9F;

inline absl::Status TooManySequences(size_t count, size_t limit) {
  return TooLarge("{} sequences in one call, past the limit of {}; send smaller batches", count,
                  limit);
}

inline absl::Status TooManyPositions(size_t limit) {
  return TooLarge("the sequence is longer than the limit of {} positions; split it", limit);
}

inline absl::Status TooLargeAFile(std::string_view path) {
  return TooLarge("{}: larger than the limit of {} MiB", path, kMaxWholeFileBytes >> 20);
}

inline absl::Status TooManyNameBytes() {
  return TooLarge(
      "the features' names are past the limit of {} GiB; join fewer cells in the template's lines",
      (kMaxNameBytes + 1) >> 30);
}

// What one sequence may ask of the tagger.
struct Limits {
  size_t positions = 1'000'000;
  size_t nbest = 1'000;
  // Labels and probabilities in one result: n-best paths, marginals and edge marginals.
  size_t answers = 100'000'000;
  // Positions times labels. Each takes up to 24 bytes while its sequence is tagged.
  size_t lattice_cells = 500'000'000;
};

}  // namespace chaintag
