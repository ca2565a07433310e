// Dense arithmetic on rows of whole vectors, as StrideFor pads them.
#pragma once

#include <cstddef>
#include <span>

namespace chaintag {

// The largest, or a finite number if every value is forbidden.
float FiniteMax(std::span<const float> values);
// Writes exp(value - level), where no value is above the level.
void ExpBelow(float level, std::span<const float> values, float* out);

// A matrix whose element [i][j] is at data[i * row_step + j * column_step].
struct MatrixView {
  const float* data;
  size_t rows;
  size_t columns;
  size_t row_step;
  size_t column_step = 1;

  MatrixView Transposed() const { return {data, columns, rows, column_step, row_step}; }
};

// out += left · right, where `right` and `out` have rows of `stride` floats. A row of the result
// does not depend on the other rows of `left`, nor on how many there are.
void AddProduct(const MatrixView& left, const float* right, size_t stride, float* out);

// out[i][j] = max over k of (left[i][k] + right[k][j]). The columns of `left` must be adjacent.
void MaxSumProduct(const MatrixView& left, const float* right, size_t stride, float* out);

}  // namespace chaintag
