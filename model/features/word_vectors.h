#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "model/core/buffer.h"
#include "model/core/status.h"

namespace chaintag {

// A few small numbers for each of many words, in arrays that are used where they lie in a model's
// file. Copies share them.
struct WordVectors {
  static constexpr size_t kMostWords = 4'000'000;
  static constexpr size_t kMostDimensions = 256;

  // A hash table of the words, which are themselves not kept. A slot has the upper bits of a word's
  // XXH3, and below them its row, counted from 1.
  Array<uint64_t> slots;
  Array<float> scales;  // For each dimension, what 1 stands for.
  Array<int8_t> rows;

  size_t dimension() const { return scales.size(); }
  // Null if it has no such word.
  const int8_t* Find(std::string_view word) const;
  absl::Status Validate() const;

  static uint64_t HashOf(std::string_view word);
  // From the hash of each row's word. Of two equal words, the first counts.
  static Array<uint64_t> MakeSlots(std::span<const uint64_t> hashes);
};

// The step of a template that reads them.
inline constexpr std::string_view kVectorStep = "vector";

}  // namespace chaintag
