#include "model/features/ascii_words.h"

#include <unicode/uvernum.h>

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/features/ascii_words.cc"
#include <hwy/foreach_target.h>

#include "model/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

constexpr size_t kWindow = 64;

// A bit for each byte of a window. A byte that has none is a token by itself.
struct ByteKinds {
  uint64_t space;
  uint64_t word;
  uint64_t hard;  // Not ASCII, a control character, or with rules that vary among ICU's versions.
};

template <bool kWholeChunks>
HWY_INLINE ByteKinds KindsOf(const char* window) {
  const hn::CappedTag<int8_t, kWindow> d;
  const auto bits = [&](const auto& test) HWY_ATTR {
    uint64_t all = 0;
    for (size_t i = 0; i < kWindow; i += hn::Lanes(d))
      all |= MaskBits(d, test(hn::LoadU(d, reinterpret_cast<const int8_t*>(window + i)))) << i;
    return all;
  };
  const auto each = [&](char byte) HWY_ATTR { return hn::Set(d, static_cast<int8_t>(byte)); };
  const auto is = [&](char byte) HWY_ATTR {
    return bits([&](auto bytes) HWY_ATTR { return hn::Eq(bytes, each(byte)); });
  };
  const auto below = [&](char byte) HWY_ATTR {
    return bits([&](auto bytes) HWY_ATTR { return hn::Lt(bytes, each(byte)); });
  };
  if constexpr (kWholeChunks) {
    // Each of the other spaces begins with a control character or with one of these bytes.
    const uint64_t may_be_space =
        (below(' ') & ~below(0)) | is('\xC2') | (below('\xE4') & ~below('\xE1'));
    return {is(' '), ~is(' '), may_be_space};
  }
  const auto between = [](uint64_t kind) { return kind << 1 & kind >> 1; };
  // Other versions of ICU differ among themselves.
  constexpr bool kAtIsLetter = U_ICU_VERSION_MAJOR_NUM == 72;
  const uint64_t letter =
      (below('z' + 1) & ~below('a')) | (below('Z' + 1) & ~below(kAtIsLetter ? '@' : 'A'));
  const uint64_t digit = below('9' + 1) & ~below('0');
  // As in don't, e.g and 1,000.5.
  const uint64_t joining = ((is('\'') | is('.')) & (between(letter) | between(digit))) |
                           ((is(',') | is(';')) & between(digit));
  return {is(' '), letter | digit | is('_') | joining,
          below(' ') | (is('@') & ~letter) | (is(':') & between(letter))};
}

template <bool kWholeChunks>
HWY_INLINE size_t TakeTokens(std::string_view text, size_t index, Column& tokens, size_t limit) {
  std::array<char, kWindow> last_window;
  while (index < text.size() && tokens.size() <= limit) {
    const char* const first = text.data() + index;
    const bool is_last = text.size() - index < kWindow;
    if (is_last) {
      last_window.fill(' ');
      text.copy(last_window.data(), kWindow, index);
    }
    const auto [space, word, hard] = KindsOf<kWholeChunks>(is_last ? last_window.data() : first);
    // It takes all up to the last space before anything hard.
    const uint64_t stops = space & (hard - 1) & ~hard;
    if (stops == 0) break;
    const uint64_t taken = ~space & ~uint64_t{0} >> std::countl_zero(stops);
    uint64_t ends = taken & ~(word & word >> 1);
    for (uint64_t starts = taken & ~(word & word << 1); starts != 0;
         starts &= starts - 1, ends &= ends - 1) {
      const size_t start = std::countr_zero(starts);
      tokens.emplace_back(first + start, std::countr_zero(ends) + 1 - start);
    }
    index += std::bit_width(stops);
  }
  return std::min(index, text.size());
}

HWY_FLATTEN size_t TakeAsciiWordsKernel(std::string_view text, size_t index, Column& tokens,
                                        size_t limit) {
  return TakeTokens<false>(text, index, tokens, limit);
}

HWY_FLATTEN size_t TakeChunksKernel(std::string_view text, size_t index, Column& tokens,
                                    size_t limit) {
  return TakeTokens<true>(text, index, tokens, limit);
}

size_t SkipLettersAndSpacesKernel(std::string_view text, size_t index) {
  const hn::CappedTag<int8_t, kWindow> d;
  std::array<char, kWindow> last_window;
  for (;; index += hn::Lanes(d)) {
    const char* first = text.data() + index;
    if (text.size() - index < hn::Lanes(d)) {
      last_window.fill(0);
      text.copy(last_window.data(), kWindow, index);
      first = last_window.data();
    }
    const auto bytes = hn::LoadU(d, reinterpret_cast<const int8_t*>(first));
    const auto lower = hn::Or(bytes, hn::Set(d, 'a' - 'A'));
    const auto is_letter =
        hn::And(hn::Gt(lower, hn::Set(d, 'a' - 1)), hn::Lt(lower, hn::Set(d, 'z' + 1)));
    const intptr_t found =
        hn::FindFirstTrue(d, hn::Not(hn::Or(is_letter, hn::Eq(bytes, hn::Set(d, ' ')))));
    if (found >= 0) return index + found;
  }
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {

HWY_EXPORT(TakeAsciiWordsKernel);
HWY_EXPORT(TakeChunksKernel);
HWY_EXPORT(SkipLettersAndSpacesKernel);

size_t SkipLettersAndSpaces(std::string_view text, size_t index) {
  return HWY_DYNAMIC_DISPATCH(SkipLettersAndSpacesKernel)(text, index);
}

size_t TakeChunks(std::string_view text, size_t index, Column& tokens, size_t limit) {
  return HWY_DYNAMIC_DISPATCH(TakeChunksKernel)(text, index, tokens, limit);
}

size_t TakeAsciiWords(std::string_view text, size_t index, Column& tokens, size_t limit) {
  return HWY_DYNAMIC_DISPATCH(TakeAsciiWordsKernel)(text, index, tokens, limit);
}

}  // namespace chaintag
#endif
