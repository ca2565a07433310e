#pragma once

#include <cstddef>
#include <cstdint>

namespace chaintag {

// One look-up. `place` is that of its group's slot 0, so it may lie in the padding.
struct Key {
  uint64_t hash;
  int32_t place;
  float value;
};

// What a group's keys depend on, and so how they are made. Groups are in this order.
enum class Scope {
  kWord,       // On one word alone, so they are made once for each distinct word.
  kRegular,    // On more. There is one of value 1 for each position.
  kIrregular,  // Other state keys: n-grams, numbers and named features.
  kEdge,
};
inline constexpr size_t kScopes = 4;

}  // namespace chaintag
