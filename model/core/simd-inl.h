// What all vector code shares, compiled once for each SIMD target.

// Highway's toggling guard lets each target include this again.
#if defined(CHAINTAG_CORE_SIMD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef CHAINTAG_CORE_SIMD_INL_H_
#undef CHAINTAG_CORE_SIMD_INL_H_
#else
#define CHAINTAG_CORE_SIMD_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A bit for each lane.
template <class Tag>
HWY_INLINE uint64_t MaskBits(Tag d, hn::Mask<Tag> mask) {
  // Highway asks for room for eight bytes. Only those that it wrote are read, so that the compiler
  // keeps them in a register.
  std::array<uint8_t, 8> bytes;
  hn::StoreMaskBits(d, mask, bytes.data());
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), (hn::Lanes(d) + 7) / 8);
  return bits;
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
