#include "model/features/word_vectors.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace chaintag {
namespace {

constexpr uint64_t kRowMask = (uint64_t{1} << 22) - 1;
static_assert(WordVectors::kMostWords <= kRowMask);

// The slot that has the hash, or else an empty one. With a quarter empty, a longer search
// could only be that of a damaged table.
size_t SlotOf(std::span<const uint64_t> slots, uint64_t hash) {
  constexpr size_t kLongestSearch = 1'000;
  size_t at = hash & (slots.size() - 1);
  for (size_t tries = 0; tries < kLongestSearch && slots[at] != 0 && (slots[at] ^ hash) > kRowMask;
       ++tries)
    at = (at + 1) & (slots.size() - 1);
  return at;
}

}  // namespace

uint64_t WordVectors::HashOf(std::string_view word) {
  return XXH3_64bits(word.data(), word.size());
}

Array<uint64_t> WordVectors::MakeSlots(std::span<const uint64_t> hashes) {
  Buffer<uint64_t> table(std::bit_ceil(hashes.size() * 4 / 3 + 1), 0);
  for (uint64_t row = 1; const uint64_t hash : hashes) {
    if (uint64_t& slot = table[SlotOf(table, hash)]; slot == 0) slot = (hash & ~kRowMask) | row;
    ++row;
  }
  return Array<uint64_t>(std::move(table));
}

const int8_t* WordVectors::Find(std::string_view word) const {
  const uint64_t hash = HashOf(word);
  const uint64_t slot = slots[SlotOf(slots, hash)];
  const size_t end = (slot & kRowMask) * dimension();
  return (slot ^ hash) <= kRowMask && end != 0 && end <= rows.size()
             ? rows.data() + end - dimension()
             : nullptr;
}

absl::Status WordVectors::Validate() const {
  constexpr float kLargestScale = 1e6;
  const bool is_sound =
      std::has_single_bit(slots.size()) && dimension() <= kMostDimensions &&
      std::ranges::all_of(scales, [](float scale) { return std::abs(scale) <= kLargestScale; });
  return is_sound ? absl::OkStatus() : Invalid("its word vectors are damaged");
}

}  // namespace chaintag
