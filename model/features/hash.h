// A feature means its whole expanded string, but that string is never built. This hash composes
// under concatenation, so each cell is hashed once and features combine integers:
//
//   hash(s) = Σ (s[i] + 1) · base^(i + 1)      modulo the prime 2^61 - 1
//
// Each process draws its own base, so two strings collide with a chance of about their length in
// 2^61, even if they were chosen to. Every byte is multiplied, so any bits of a hash can place it
// in a table. No hash is ever stored, and no result depends on one.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace chaintag {
namespace hash_internal {

__extension__ using Wide = unsigned __int128;

inline constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;
inline constexpr size_t kRun = 8;

// Since 2^61 is 1 modulo the prime, x is (x mod 2^61) + x / 2^61. Powers are kept times 8, so those
// two parts of a product with one are its low word over 8, and its high word. A result is the least
// one, unless that is below 8, which is as rare as a collision.
constexpr uint64_t Reduce(uint64_t sum) { return (sum & kPrime) + (sum >> 61); }

// Not reduced: below factor + 2^61 + addend.
constexpr uint64_t LooseMultiplyAdd(uint64_t power, uint64_t factor, uint64_t addend) {
  // As two products, since GCC would take one of 128 bits through memory.
  return static_cast<uint64_t>(Wide{power} * factor >> 64) + (power * factor >> 3) + addend;
}

constexpr uint64_t MultiplyAdd(uint64_t power, uint64_t factor, uint64_t addend) {
  return Reduce(LooseMultiplyAdd(power, factor, addend));
}

struct Tables {
  // For a base drawn at random.
  Tables();

  std::array<uint64_t, kRun + 1> powers{8};
  // [size]: the terms of the zeros that fill a shorter run out.
  std::array<uint64_t, kRun + 1> fillers{};
  // [place][byte]: its term in the hash of a run. Eight of them fit in 64 bits.
  std::array<std::array<uint64_t, 256>, kRun> terms{};
};

// Being inline, it is made before any global of a file that includes this one.
inline const Tables kTables;

}  // namespace hash_internal

// A piece of text, ready to be put in front of others.
struct TextHash {
  uint64_t id;     // The hash of the text alone.
  uint64_t power;  // 8 · base^size

  // The hash of this text followed by the text whose hash is `rest`.
  uint64_t Before(uint64_t rest) const { return hash_internal::MultiplyAdd(power, rest, id); }
  // Saves reducing what is about to be multiplied again. It is for Before's `rest` alone.
  uint64_t LooselyBefore(uint64_t rest) const {
    return hash_internal::LooseMultiplyAdd(power, rest, id);
  }

  TextHash FollowedBy(const TextHash& next) const {
    return {Before(next.id), 8 * hash_internal::MultiplyAdd(power, next.power / 8, 0)};
  }
  bool IsEmpty() const { return power == 8; }
};

inline constexpr TextHash kEmptyText{0, 8};

// For 1 to kRun bytes. A loop over them would end where no processor can predict, so this sums the
// terms of kRun bytes, with zeros past the end, and takes the zeros' terms off again. Under four
// bytes, the second is there if size / 2 is 1, and the third if size & size / 2 is; negated, each
// is a mask. From four on, the last four are shifted down so that they start at the fifth.
[[gnu::always_inline]] inline TextHash HashRun(const char* text, size_t size) {
  static_assert(std::endian::native == std::endian::little);
  const auto& [powers, fillers, terms] = hash_internal::kTables;
  const auto byte = [text](size_t place) { return static_cast<uint8_t>(text[place]); };
  uint64_t sum = -fillers[size];
  if (size < 4) {
    sum += fillers[3] + terms[0][byte(0)] + terms[1][byte(size / 2) & -(size / 2)] +
           terms[2][byte(size - 1) & -(size & size / 2)];
  } else {
    uint32_t last = 0;
    std::memcpy(&last, text + size - 4, 4);
    const uint64_t rest = uint64_t{last} >> (8 * (8 - size));
    for (size_t i = 0; i < 4; ++i)
      sum += terms[i][byte(i)] + terms[4 + i][(rest >> (8 * i)) & 0xFF];
  }
  return {hash_internal::Reduce(sum), powers[size]};
}

[[gnu::always_inline]] inline TextHash HashText(std::string_view text) {
  using hash_internal::kRun;
  if (text.size() - 1 < kRun) [[likely]]
    return HashRun(text.data(), text.size());
  if (text.empty()) return kEmptyText;
  size_t start = (text.size() - 1) / kRun * kRun;
  TextHash hash = HashRun(text.data() + start, text.size() - start);
  while (start != 0) hash = HashRun(text.data() + (start -= kRun), kRun).FollowedBy(hash);
  return hash;
}

// Seeds for separate families of strings, with no simple relation to each other.
constexpr uint64_t SeedFor(uint64_t family) {
  uint64_t seed = family + 1;
  for (int round = 0; round < 3; ++round) seed = (seed ^ (seed >> 29)) * 0x9E37'79B9'7F4A'7C15;
  return seed % hash_internal::kPrime;
}

}  // namespace chaintag
