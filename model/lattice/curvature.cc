// Moving the scores by d changes P(event) by its covariance with d(y), the sum of d along the path.
// Given the label at position i, what d gains before it and after it are independent, so with
//
//   behind[i][q] = E[d up to and including i | y[i] = q]      ahead[i][q] = E[d after i | y[i] = q]
//
// each less its mean, a marginal changes by P(q) · (behind[i][q] + ahead[i][q]), and an edge's by
// P(p, q) · (behind[i - 1][p] + d of the step and of q + ahead[i][q] - the mean of that).
#include "model/lattice/curvature.h"

#include <algorithm>

#include "model/core/denormals.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/lattice/curvature.cc"
#include <hwy/foreach_target.h>

#include "model/lattice/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

// Sets out[p][q] = weight · marginals[p][q] · (by_row[p] + cells[p][q] + by_column[q]), and writes
// the sums of its rows and of its columns where those are asked for.
void WeighEdgesKernel(size_t labels, size_t stride, const float* marginals, const float* by_row,
                      const float* cells, const float* by_column, float weight, float* out,
                      float* row_sums, float* column_sums) {
  WithRowShape(stride, [=](auto shape) HWY_ATTR {
    const auto d = shape.d;
    if (column_sums != nullptr) std::fill_n(column_sums, shape.Stride(), 0.0F);
    for (size_t row = 0; row < labels; ++row) {
      auto sum = hn::Zero(d);
      for (size_t i = 0; i < shape.Stride(); i += hn::Lanes(d)) {
        const size_t cell = row * shape.Stride() + i;
        const auto gain = hn::Add(hn::Add(hn::Set(d, by_row[row]), hn::LoadU(d, cells + cell)),
                                  hn::LoadU(d, by_column + i));
        const auto term =
            hn::Mul(hn::Mul(hn::LoadU(d, marginals + cell), hn::Set(d, weight)), gain);
        hn::StoreU(term, d, out + cell);
        sum = hn::Add(sum, term);
        if (column_sums != nullptr)
          hn::StoreU(hn::Add(hn::LoadU(d, column_sums + i), term), d, column_sums + i);
      }
      if (row_sums != nullptr) row_sums[row] = hn::GetLane(hn::SumOfLanes(d, sum));
    }
  });
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {
namespace {

// Turns totals weighted by the marginals into conditional means less their own mean, which it
// returns.
float Centre(std::span<const float> marginals, float* totals) {
  float mean = 0;
  for (size_t label = 0; label < marginals.size(); ++label) mean += totals[label];
  for (size_t label = 0; label < marginals.size(); ++label) {
    totals[label] = marginals[label] > 0 ? totals[label] / marginals[label] - mean : 0;
  }
  return mean;
}

}  // namespace

HWY_EXPORT(WeighEdgesKernel);

void Curvature::Add(const Lattice& lattice, Posterior& posterior, const Direction& direction,
                    float weight, float* states, EdgeVisitor each_edge) {
  const FlushDenormals flush;
  const auto weigh_edges = HWY_DYNAMIC_DISPATCH(WeighEdgesKernel);
  const size_t labels = lattice.labels();
  const size_t stride = lattice.stride();
  const size_t cells = labels * stride;
  float* marginals = Scratch(edge_marginals_, cells);
  float* changes = Scratch(edge_changes_, 2 * cells);
  // Returns the direction's matrix for the step, and leaves its edge marginals in `marginals`.
  const auto load_step = [&](size_t position) {
    posterior.EdgeMarginals(position, marginals);
    if (!lattice.VariesAt(position)) return direction.transitions;
    std::copy_n(direction.transitions, cells, changes + cells);
    direction.edges->AddTo(position, changes + cells);
    return static_cast<const float*>(changes + cells);
  };

  behind_.assign(lattice.length * (stride + 1), 0);
  float* means = &behind_[lattice.length * stride];
  for (size_t label = 0; label < labels; ++label)
    behind_[label] = posterior.Marginals(0)[label] * direction.states[label];
  Centre(posterior.Marginals(0), behind_.data());
  for (size_t position = 1; position < lattice.length; ++position) {
    float* behind = &behind_[position * stride];
    weigh_edges(labels, stride, marginals, behind - stride, load_step(position),
                direction.states + position * stride, 1, changes, nullptr, behind);
    means[position] = Centre(posterior.Marginals(position), behind);
  }

  ahead_.assign(3 * stride, 0);
  float* ahead = ahead_.data();
  float* onward = ahead + stride;
  const float* zeros = onward + stride;
  for (size_t position = lattice.length - 1;; --position) {
    const float* behind = &behind_[position * stride];
    for (size_t label = 0; label < labels; ++label) {
      states[position * stride + label] +=
          weight * posterior.Marginals(position)[label] * (behind[label] + ahead[label]);
      onward[label] = direction.states[position * stride + label] + ahead[label] - means[position];
    }
    if (position == 0) return;
    const float* step = load_step(position);
    weigh_edges(labels, stride, marginals, behind - stride, step, onward, weight, changes, nullptr,
                nullptr);
    each_edge(position, changes);
    weigh_edges(labels, stride, marginals, zeros, step, onward, 1, changes, ahead, nullptr);
    Centre(posterior.Marginals(position - 1), ahead);
  }
}

}  // namespace chaintag
#endif
