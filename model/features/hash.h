// A feature means its whole expanded string, but that string is never built. This hash composes
// under concatenation, so each cell is hashed once and features combine integers:
//
//   hash(s) = Σ (s[i] + 1) · base^(i + 1)      modulo the prime 2^61 - 1
//
// Two given strings collide with a chance of about their length in 2^61. Every byte is multiplied,
// so any bits of a hash can place it in a table. No hash is ever stored.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace chaintag {
namespace hash_internal {

__extension__ using Wide = unsigned __int128;

inline constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;
inline constexpr uint64_t kBase = 0x0B5A'D4EC'EDA1'CE2B;
inline constexpr size_t kRun = 8;

// Powers are kept times 8, so that the high word of a product with one is the product over 2^61,
// and 2^61 is 1. A result is the least one, unless that is below 3, which is as rare as a
// collision.
constexpr uint64_t Reduce(uint64_t sum) { return (sum & kPrime) + (sum >> 61); }

// Not reduced: below factor + 2^61 + addend.
constexpr uint64_t LooseMultiplyAdd(uint64_t power, uint64_t factor, uint64_t addend) {
  // As two products, since GCC would take one of 128 bits through memory.
  return static_cast<uint64_t>(Wide{power} * factor >> 64) + (power * factor >> 3) + addend;
}

constexpr uint64_t MultiplyAdd(uint64_t power, uint64_t factor, uint64_t addend) {
  return Reduce(LooseMultiplyAdd(power, factor, addend));
}

inline constexpr auto kPowers = [] {
  std::array<uint64_t, kRun + 1> powers{8};
  for (size_t i = 1; i <= kRun; ++i) powers[i] = 8 * MultiplyAdd(powers[i - 1], kBase, 0);
  return powers;
}();

// [place][byte]: its term in the hash of a run. Eight of them fit in 64 bits.
inline constexpr auto kTerms = [] {
  std::array<std::array<uint64_t, 256>, kRun> terms{};
  for (size_t place = 0; place < kRun; ++place) {
    for (size_t byte = 0; byte < 256; ++byte)
      terms[place][byte] = MultiplyAdd(kPowers[place + 1], byte + 1, 0);
  }
  return terms;
}();

// [size]: the terms of the zeros that fill a shorter run out.
inline constexpr auto kFillers = [] {
  std::array<uint64_t, kRun + 1> fillers{};
  for (size_t size = kRun; size-- > 0;) fillers[size] = fillers[size + 1] + kTerms[size][0];
  return fillers;
}();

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

// For 1 to kRun bytes. A loop over them would end where no processor can predict, so this reads a
// fixed number, some of them twice.
[[gnu::always_inline]] inline TextHash HashRun(const char* text, size_t size) {
  static_assert(std::endian::native == std::endian::little);
  using hash_internal::kTerms;
  const auto byte = [text](size_t place) { return static_cast<uint8_t>(text[place]); };
  uint64_t sum = -hash_internal::kFillers[size];
  if (size < 4) {
    sum += hash_internal::kFillers[3] + kTerms[0][byte(0)] +
           kTerms[1][byte(size / 2) & -(size / 2)] + kTerms[2][byte(size - 1) & -(size & size / 2)];
  } else {
    uint32_t last = 0;
    std::memcpy(&last, text + size - 4, 4);
    const uint64_t rest = uint64_t{last} >> (8 * (8 - size));
    for (size_t i = 0; i < 4; ++i)
      sum += kTerms[i][byte(i)] + kTerms[4 + i][(rest >> (8 * i)) & 0xFF];
  }
  return {hash_internal::Reduce(sum), hash_internal::kPowers[size]};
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
