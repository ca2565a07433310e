#pragma once

#include "model/features/hash.h"

namespace chaintag {

// Tells words apart, at less cost than a hash: a short word's key holds the word itself.
struct WordKey {
  uint64_t low;
  uint64_t high;

  static WordKey Of(std::string_view word) {
    constexpr size_t kLongest = 12;
    const size_t size = word.size();
    if (size - 1 >= kLongest) [[unlikely]]
      return {HashText(word).id, ~uint64_t{0}};
    // Sizes cannot be predicted, so a word that is too short for runs of four has zeros read
    // instead.
    static constexpr std::array<char, 8> kZeros{};
    const std::array sources{&kZeros[4], word.data()};
    const char* const runs = sources[size >= 4 ? 1 : 0];
    const auto run = [runs](size_t end) {
      uint32_t bytes = 0;
      std::memcpy(&bytes, runs + end - 4, 4);
      return uint64_t{bytes};
    };
    const auto byte = [word](size_t place) { return uint64_t{static_cast<uint8_t>(word[place])}; };
    return {run(4) << 32 | run(size), run(size / 2 + 2) << 32 | byte(0) << 24 |
                                          byte(size / 2) << 16 | byte(size - 1) << 8 | size};
  }

  // For a place in a table. It varies with the process, as a hash does.
  uint64_t Spread() const {
    const auto& powers = hash_internal::kTables.powers;
    const hash_internal::Wide product = hash_internal::Wide{low ^ powers[1]} * (high ^ powers[2]);
    return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
  }

  bool operator==(const WordKey&) const = default;
};

}  // namespace chaintag
