#include "model/optimize/vector_math.h"

#include <algorithm>
#include <bit>

#include "model/core/denormals.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/optimize/vector_math.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/dot/dot-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

float DotKernel(const float* a, const float* b, size_t count) {
  return hn::Dot::Compute<0>(hn::ScalableTag<float>(), a, b, count);
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> LoadFloats(Tag d, const float* from) {
  return hn::LoadU(d, from);
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> LoadFloats(Tag d, const Coarse* from) {
  const hn::RebindToUnsigned<Tag> bits;
  return hn::BitCast(
      d, hn::ShiftLeft<16>(hn::PromoteTo(bits, hn::LoadU(hn::Rebind<Coarse, Tag>(), from))));
}

// Calls visit(tag, index) for whole vectors, then for each number that is left.
template <class Visit>
HWY_INLINE void EachVector(size_t count, const Visit& visit) {
  const hn::ScalableTag<float> d;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) visit(d, i);
  for (; i < count; ++i) visit(hn::CappedTag<float, 1>(), i);
}

template <class Number>
HWY_INLINE void AddScaledFrom(float factor, const Number* from, size_t count, float* to) {
  EachVector(count, [=](auto d, size_t i) HWY_ATTR {
    hn::StoreU(hn::MulAdd(LoadFloats(d, from + i), hn::Set(d, factor), hn::LoadU(d, to + i)), d,
               to + i);
  });
}

void AddScaledKernel(float factor, const float* from, size_t count, float* to) {
  AddScaledFrom(factor, from, count, to);
}

void AddScaledCoarseKernel(float factor, const Coarse* from, size_t count, float* to) {
  AddScaledFrom(factor, from, count, to);
}

void AddDotsKernel(const Coarse* a, const float* b, const float* c, size_t count, double* sums) {
  const hn::ScalableTag<float> d;
  auto with_b = hn::Zero(d);
  auto with_c = hn::Zero(d);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    with_b = hn::MulAdd(LoadFloats(d, a + i), hn::LoadU(d, b + i), with_b);
    with_c = hn::MulAdd(LoadFloats(d, a + i), hn::LoadU(d, c + i), with_c);
  }
  sums[0] += hn::GetLane(hn::SumOfLanes(d, with_b));
  sums[1] += hn::GetLane(hn::SumOfLanes(d, with_c));
  for (; i < count; ++i) {
    const float value = hn::GetLane(LoadFloats(hn::CappedTag<float, 1>(), a + i));
    sums[0] += value * b[i];
    sums[1] += value * c[i];
  }
}

void CoarsenKernel(float* values, size_t count, Coarse* out) {
  for (size_t i = 0; i < count; ++i) {
    const uint32_t rounded = (std::bit_cast<uint32_t>(values[i]) + 0x8000) & 0xFFFF'0000;
    values[i] = std::bit_cast<float>(rounded);
    out[i] = static_cast<Coarse>(rounded >> 16);
  }
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {

HWY_EXPORT(DotKernel);
HWY_EXPORT(AddScaledKernel);
HWY_EXPORT(AddScaledCoarseKernel);
HWY_EXPORT(AddDotsKernel);
HWY_EXPORT(CoarsenKernel);

void Coarsen(float* values, size_t count, Coarse* out) {
  HWY_DYNAMIC_DISPATCH(CoarsenKernel)(values, count, out);
}

void AddScaled(float factor, const Coarse* from, size_t count, float* to) {
  HWY_DYNAMIC_DISPATCH(AddScaledCoarseKernel)(factor, from, count, to);
}

void AddDots(const Coarse* a, const float* b, const float* c, size_t count, double* sums) {
  HWY_DYNAMIC_DISPATCH(AddDotsKernel)(a, b, c, count, sums);
}

double Dot(const float* a, const float* b, size_t count) {
  return HWY_DYNAMIC_DISPATCH(DotKernel)(a, b, count);
}

void AddScaled(float factor, const float* from, size_t count, float* to) {
  HWY_DYNAMIC_DISPATCH(AddScaledKernel)(factor, from, count, to);
}

std::vector<double> SumOverBlocks(ThreadTeam& team, size_t size, size_t sum_count,
                                  absl::FunctionRef<void(size_t, size_t, double*)> pass) {
  // Fewer are not worth sharing out.
  constexpr size_t kFewestBlocks = 4;
  const size_t blocks = (size + kBlockSize - 1) / kBlockSize;
  const size_t parts = std::clamp<size_t>(blocks / kFewestBlocks, 1, team.size());
  std::vector<std::vector<double>> sums(parts);
  team.ParallelFor(parts, [&](size_t part) {
    const FlushDenormals flush;
    sums[part].resize(sum_count);
    for (size_t block = blocks * part / parts; block < blocks * (part + 1) / parts; ++block) {
      pass(block * kBlockSize, std::min(kBlockSize, size - block * kBlockSize), sums[part].data());
    }
  });
  for (size_t part = 1; part < parts; ++part) {
    for (size_t i = 0; i < sum_count; ++i) sums[0][i] += sums[part][i];
  }
  return std::move(sums[0]);
}

void ForEachBlock(ThreadTeam& team, size_t size, absl::FunctionRef<void(size_t, size_t)> pass) {
  SumOverBlocks(team, size, 0,
                [&](size_t begin, size_t count, double* /*sums*/) { pass(begin, count); });
}

}  // namespace chaintag
#endif
