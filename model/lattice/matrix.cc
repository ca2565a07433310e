#include "model/lattice/matrix.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/lattice/matrix.cc"
#include <hwy/foreach_target.h>

#include "model/lattice/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

float FiniteMaxKernel(std::span<const float> values) {
  return WithVectorTag(values.size(), [&](auto d) HWY_ATTR {
    return hn::GetLane(FiniteMax(d, values.data(), values.size()));
  });
}

void ExpBelowKernel(float level, std::span<const float> values, float* out) {
  WithVectorTag(values.size(), [&](auto d) HWY_ATTR {
    for (size_t i = 0; i < values.size(); i += hn::Lanes(d))
      hn::StoreU(ExpOfNonPositive(d, hn::Sub(hn::LoadU(d, &values[i]), hn::Set(d, level))), d,
                 out + i);
  });
}

// A tile of kRows by kVectors of the product, summed in registers.
template <size_t kRows, size_t kVectors, class Tag>
HWY_INLINE void AddTile(Tag d, const MatrixView& left, size_t first_row, const float* right,
                        size_t stride, float* out) {
  const size_t lanes = hn::Lanes(d);
  const float* factors = left.data + first_row * left.row_step;
  hn::Vec<Tag> sums[kRows][kVectors];
  for (auto& row : sums) {
    for (auto& sum : row) sum = hn::Zero(d);
  }
  for (size_t k = 0; k < left.columns; ++k, factors += left.column_step, right += stride) {
    hn::Vec<Tag> cells[kVectors];
    for (size_t v = 0; v < kVectors; ++v) cells[v] = hn::LoadU(d, right + v * lanes);
    for (size_t row = 0; row < kRows; ++row) {
      const auto factor = hn::Set(d, factors[row * left.row_step]);
      for (size_t v = 0; v < kVectors; ++v)
        sums[row][v] = hn::MulAdd(factor, cells[v], sums[row][v]);
    }
  }
  for (size_t row = 0; row < kRows; ++row) {
    for (size_t v = 0; v < kVectors; ++v) {
      float* place = out + (first_row + row) * stride + v * lanes;
      hn::StoreU(hn::Add(hn::LoadU(d, place), sums[row][v]), d, place);
    }
  }
}

template <size_t kVectors, class Tag>
HWY_NOINLINE void AddStrip(Tag d, const MatrixView left, const float* right, size_t stride,
                           float* out) {
  size_t row = 0;
  for (; row + 4 <= left.rows; row += 4) AddTile<4, kVectors>(d, left, row, right, stride, out);
  for (; row + 2 <= left.rows; row += 2) AddTile<2, kVectors>(d, left, row, right, stride, out);
  if (row < left.rows) AddTile<1, kVectors>(d, left, row, right, stride, out);
}

void AddProductKernel(const MatrixView& left, const float* right, size_t stride, float* out) {
  // Few enough rows of `right` at a time that a strip of them stays in the first-level cache.
  constexpr size_t kDepth = 128;
  WithVectorTag(stride, [&](auto d) HWY_ATTR {
    const size_t lanes = hn::Lanes(d);
    for (size_t first = 0; first < left.columns; first += kDepth) {
      MatrixView part = left;
      part.data += first * left.column_step;
      part.columns = std::min(kDepth, left.columns - first);
      const float* rows = right + first * stride;
      size_t column = 0;
      for (; column + 3 * lanes <= stride; column += 3 * lanes) {
        AddStrip<3>(d, part, rows + column, stride, out + column);
      }
      for (; column + 2 * lanes <= stride; column += 2 * lanes) {
        AddStrip<2>(d, part, rows + column, stride, out + column);
      }
      if (column < stride) AddStrip<1>(d, part, rows + column, stride, out + column);
    }
  });
}

void MaxSumProductKernel(const MatrixView& left, const float* right, size_t stride, float* out) {
  WithVectorTag(stride, [&](auto d) HWY_ATTR {
    for (size_t row = 0; row < left.rows; ++row) {
      Product<MaxSum>(RowShape<decltype(d), 0>{d, stride}, left.data + row * left.row_step,
                      EveryRow{left.columns}, right, [&](size_t i, auto most) HWY_ATTR {
                        hn::StoreU(most, d, out + row * stride + i);
                      });
    }
  });
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {

HWY_EXPORT(FiniteMaxKernel);
HWY_EXPORT(ExpBelowKernel);
HWY_EXPORT(AddProductKernel);
HWY_EXPORT(MaxSumProductKernel);

float FiniteMax(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(FiniteMaxKernel)(values);
}

void ExpBelow(float level, std::span<const float> values, float* out) {
  HWY_DYNAMIC_DISPATCH(ExpBelowKernel)(level, values, out);
}

void AddProduct(const MatrixView& left, const float* right, size_t stride, float* out) {
  HWY_DYNAMIC_DISPATCH(AddProductKernel)(left, right, stride, out);
}

void MaxSumProduct(const MatrixView& left, const float* right, size_t stride, float* out) {
  HWY_DYNAMIC_DISPATCH(MaxSumProductKernel)(left, right, stride, out);
}

}  // namespace chaintag
#endif
