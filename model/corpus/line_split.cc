#include "model/corpus/line_split.h"

#include <bit>

#include "model/core/text.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/corpus/line_split.cc"
#include <hwy/foreach_target.h>

#include "model/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

HWY_FLATTEN SplitCells SplitKernel(const char* text, bool at_spaces, std::string_view* cells,
                                   size_t room) {
  const hn::CappedTag<uint8_t, kSlack> d;
  const uint64_t separators = 1 << '\t' | 1 << '\n' | uint64_t{at_spaces} << ' ';
  const char* start = text;
  size_t count = 0;
  bool has_space = false;
  for (; count + kSlack <= room; text += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, reinterpret_cast<const uint8_t*>(text));
    for (uint64_t bits = MaskBits(d, hn::Lt(bytes, hn::Set(d, ' ' + 1))); bits != 0;
         bits &= bits - 1) {
      const char* end = text + std::countr_zero(bits);
      const char byte = *end;
      if ((separators >> byte & 1) == 0) [[unlikely]] {
        has_space = true;
        continue;
      }
      cells[count] = {start, end};
      count += end != start ? 1 : 0;
      start = end + 1;
      if (byte == '\n') return {start, static_cast<uint32_t>(count), has_space};
    }
  }
  return {nullptr};
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {

HWY_EXPORT(SplitKernel);

SplitCells SplitLine(const char* text, bool at_spaces, std::span<std::string_view> cells) {
  return HWY_DYNAMIC_DISPATCH(SplitKernel)(text, at_spaces, cells.data(), cells.size());
}

}  // namespace chaintag
#endif
