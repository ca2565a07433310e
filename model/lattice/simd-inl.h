// Vector building blocks for rows of scores, compiled once for each SIMD target.

// Highway's toggling guard lets each target include this again.
#if defined(CHAINTAG_LATTICE_SIMD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef CHAINTAG_LATTICE_SIMD_INL_H_
#undef CHAINTAG_LATTICE_SIMD_INL_H_
#else
#define CHAINTAG_LATTICE_SIMD_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cstddef>
#include <limits>

#include "model/core/simd-inl.h"
#include "model/lattice/lattice.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

// Calls `run` with the tag of the widest vector that divides a row of `stride` floats.
template <class Run>
HWY_INLINE auto WithVectorTag(size_t stride, const Run& run) {
  if (stride % 16 == 0) return run(hn::CappedTag<float, 16>());
  if (stride % 8 == 0) return run(hn::CappedTag<float, 8>());
  return run(hn::CappedTag<float, 4>());
}

// The shape of a row: kVectors vectors, so that loops over it unroll, or with 0 any number.
template <class Tag, size_t kVectors>
struct RowShape {
  static constexpr size_t kFixedVectors = kVectors;
  Tag d;
  size_t any_stride;

  HWY_INLINE size_t Stride() const { return kVectors == 0 ? any_stride : kVectors * hn::Lanes(d); }
};

template <class Run>
HWY_INLINE auto WithRowShape(size_t stride, const Run& run) {
  return WithVectorTag(stride, [&](auto d) HWY_ATTR {
    using Tag = decltype(d);
    // Short rows are worth their own code only where vectors are wide.
    if constexpr (HWY_MAX_BYTES >= 16) {
      if (stride == hn::Lanes(d)) return run(RowShape<Tag, 1>{d, stride});
      if constexpr (hn::MaxLanes(Tag()) * sizeof(float) >= HWY_MIN(HWY_MAX_BYTES, 32)) {
        if (stride == 2 * hn::Lanes(d)) return run(RowShape<Tag, 2>{d, stride});
        if (stride == 3 * hn::Lanes(d)) return run(RowShape<Tag, 3>{d, stride});
        if (stride == 4 * hn::Lanes(d)) return run(RowShape<Tag, 4>{d, stride});
        if constexpr (hn::MaxLanes(Tag()) == 8) {
          if (stride == 7 * hn::Lanes(d)) return run(RowShape<Tag, 7>{d, stride});
        }
      }
    }
    return run(RowShape<Tag, 0>{d, stride});
  });
}

// Covers a row with blocks that fit in registers: calls visit(its vectors, as a constant; its
// column).
template <class Shape, class Visit>
HWY_INLINE void EachBlock(Shape shape, const Visit& visit) {
  if constexpr (Shape::kFixedVectors != 0) {
    visit(std::integral_constant<size_t, Shape::kFixedVectors>(), 0);
  } else {
    size_t column = 0;
    const auto blocks = [&](auto vectors) HWY_ATTR {
      const size_t width = vectors * hn::Lanes(shape.d);
      for (; column + width <= shape.Stride(); column += width) visit(vectors, column);
    };
    blocks(std::integral_constant<size_t, 7>());
    blocks(std::integral_constant<size_t, 5>());
    blocks(std::integral_constant<size_t, 3>());
    blocks(std::integral_constant<size_t, 1>());
  }
}

// A level that is taken off scores is finite even if all are forbidden, so that it never makes NaN.
constexpr float kLowestLevel = std::numeric_limits<float>::lowest() / 2;

// The largest of `count` floats, in every lane, as such a level.
template <class Tag>
HWY_INLINE hn::Vec<Tag> FiniteMax(Tag d, const float* values, size_t count) {
  auto most = hn::Set(d, kLowestLevel);
  for (size_t i = 0; i < count; i += hn::Lanes(d)) most = hn::Max(most, hn::LoadU(d, values + i));
  return hn::MaxOfLanes(d, most);
}

// exp(x) for x <= 0, forbidden scores included.
template <class Tag>
HWY_INLINE hn::Vec<Tag> ExpOfNonPositive(Tag d, hn::Vec<Tag> x) {
  constexpr float kUnderflows = -110;
  return hn::Exp(d, hn::Max(x, hn::Set(d, kUnderflows)));
}

// The two algebras of a chain: sums of products for probabilities, maxima of sums for best paths.
struct SumProduct {
  static constexpr float kIdentity = 0;
  template <class V>
  static HWY_INLINE V Extend(V total, V a, V b) {
    return hn::MulAdd(a, b, total);
  }
  template <class V>
  static HWY_INLINE V Merge(V a, V b) {
    return hn::Add(a, b);
  }
};

struct MaxSum {
  static constexpr float kIdentity = kForbidden;
  template <class V>
  static HWY_INLINE V Extend(V total, V a, V b) {
    return hn::Max(total, hn::Add(a, b));
  }
  template <class V>
  static HWY_INLINE V Merge(V a, V b) {
    return hn::Max(a, b);
  }
};

// Stands in for a list of row numbers that holds every row.
struct EveryRow {
  size_t count;
  size_t size() const { return count; }
  size_t operator[](size_t index) const { return index; }
};

// kVectors vectors of the product below, from `column` on, with the totals in registers.
template <class Algebra, size_t kVectors, class Tag, class Rows, class Emit>
HWY_INLINE void ProductBlock(Tag d, const float* vector, const Rows& rows, const float* matrix,
                             size_t stride, size_t column, const Emit& emit) {
  // A narrow block alone would wait on the latency of each step, so alternate rows get own totals.
  constexpr size_t kChains = kVectors <= 4 ? 2 : 1;
  hn::Vec<Tag> totals[kChains][kVectors];
  for (auto& chain : totals) {
    for (auto& total : chain) total = hn::Set(d, Algebra::kIdentity);
  }
  const auto extend = [&](size_t chain, size_t row) HWY_ATTR {
    const auto factor = hn::Set(d, vector[row]);
    const float* cells = matrix + row * stride + column;
    for (size_t v = 0; v < kVectors; ++v) {
      totals[chain][v] =
          Algebra::Extend(totals[chain][v], factor, hn::LoadU(d, cells + v * hn::Lanes(d)));
    }
  };
  size_t index = 0;
  for (; index + kChains <= rows.size(); index += kChains) {
    for (size_t chain = 0; chain < kChains; ++chain) extend(chain, rows[index + chain]);
  }
  if (index < rows.size()) extend(0, rows[index]);
  for (size_t v = 0; v < kVectors; ++v) {
    emit(column + v * hn::Lanes(d),
         kChains == 1 ? totals[0][v] : Algebra::Merge(totals[0][v], totals[kChains - 1][v]));
  }
}

// Multiplies a vector by the given rows of a matrix, and calls emit(column, part of the product).
template <class Algebra, class Shape, class Rows, class Emit>
HWY_INLINE void Product(Shape shape, const float* vector, const Rows& rows, const float* matrix,
                        const Emit& emit) {
  EachBlock(shape, [&](auto vectors, size_t column) HWY_ATTR {
    ProductBlock<Algebra, vectors>(shape.d, vector, rows, matrix, shape.Stride(), column, emit);
  });
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
