#pragma once

#include <cstddef>
#include <cstdint>

namespace chaintag {

// One look-up. `position` is that of the group's slot 0, so it may lie just outside the sequence.
struct Key {
  uint64_t hash;
  int32_t position;
  float value;
};

// Each has its own table. The state keys that every position has are kept apart from the rest, so
// that they take as little of the cache as they can.
enum class KeySpace { kRegular, kOtherStates, kEdges };
inline constexpr size_t kKeySpaces = 3;

// The cache lines of a table in which keys will be looked up. Whoever makes a key asks for its line
// at once, and the line arrives while the next keys are being made.
struct KeyLines {
  static constexpr size_t kLineSize = 64;

  const char* first = "";
  uint32_t count = 0;

  size_t HomeOf(uint64_t hash) const { return uint64_t{static_cast<uint32_t>(hash)} * count >> 32; }
  void Prefetch(uint64_t hash) const { __builtin_prefetch(first + HomeOf(hash) * kLineSize); }
};

}  // namespace chaintag
