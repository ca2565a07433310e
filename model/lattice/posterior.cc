#include "model/lattice/posterior.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/core/denormals.h"
#include "model/lattice/matrix.h"
#include "model/lattice/scaled_pass.h"

namespace chaintag {

absl::Status Posterior::Run(const Lattice& lattice) {
  lattice_ = &lattice;
  edge_scores_.Reset(lattice);
  const size_t cells = lattice.length * lattice.stride();
  const std::optional<double> scaled =
      RunScaledPass(lattice, edge_scores_,
                    {.behind = Scratch(behind_, cells),
                     .ahead = Scratch(ahead_, cells),
                     .marginals = Scratch(marginals_, cells),
                     .state_factors = Scratch(scratch_, cells),
                     .forward_sums = Scratch(forward_sums_, lattice.length)});
  scaled_ = scaled.has_value();
  if (cells > kMostCellsKept) scratch_ = Buffer<float>();
  if (scaled_) {
    // Each position's sum is off by up to 1e-7, which past this length could add up to matter.
    constexpr size_t kLongestSummed = 200;
    log_partition_ = lattice.length <= kLongestSummed ? *scaled : LogPartitionAlongOnePath();
    return absl::OkStatus();
  }
  if (lattice.stop.stop_requested()) return StoppedError();
  // The other pass has tables of its own.
  behind_ = Buffer<float>();
  ahead_ = Buffer<float>();
  CHAINTAG_ASSIGN(log_partition_, log_space_.Run(lattice, edge_scores_, marginals_.data()));
  return absl::OkStatus();
}

// log Z = score(y) - Σ log P(y[i] | y[i + 1]) for any path y. Along a likely one, the error is in
// proportion to how unsure the model is and not to the length, so a probable path's probability
// is precise even after a million positions.
double Posterior::LogPartitionAlongOnePath() {
  const size_t labels = lattice_->labels();
  const size_t stride = lattice_->stride();
  std::vector<double> shares(labels);
  double log_partition = 0;
  size_t next = 0;
  for (size_t position = lattice_->length; position-- > 0;) {
    const bool last = position + 1 == lattice_->length;
    const float* factors = last ? nullptr : edge_scores_.FactorsAt(position + 1).matrix + next;
    for (size_t label = 0; label < labels; ++label) {
      shares[label] =
          double{behind_[position * stride + label]} * (last ? 1 : factors[label * stride]);
    }
    const size_t likeliest = std::max_element(shares.begin(), shares.end()) - shares.begin();
    log_partition += std::log(std::reduce(shares.begin(), shares.end()) / shares[likeliest]);
    log_partition += lattice_->StatesAt(position)[likeliest];
    if (!last) log_partition += edge_scores_.Scores(position + 1)[likeliest * stride + next];
    next = likeliest;
  }
  return log_partition;
}

double Posterior::LogProbability(std::span<const Label> path) {
  return edge_scores_.PathScore(path) - log_partition_;
}

float Posterior::EdgeMarginal(size_t position, Label previous, Label label) {
  const float before = Marginals(position - 1)[previous];
  if (before == 0 || Marginals(position)[label] == 0) return 0;
  if (!scaled_) {
    return static_cast<float>(
        before * log_space_.Conditional(*lattice_, edge_scores_, position, previous, label));
  }
  const size_t stride = lattice_->stride();
  const float factor = edge_scores_.FactorsAt(position).matrix[previous * stride + label];
  return std::min(before, behind_[(position - 1) * stride + previous] * factor *
                              ahead_[position * stride + label]);
}

void Posterior::EdgeMarginals(size_t position, float* matrix) {
  const size_t stride = lattice_->stride();
  const FlushDenormals flush;
  for (Label previous = 0; previous < lattice_->labels(); ++previous) {
    float* row = matrix + previous * stride;
    const float before = Marginals(position - 1)[previous];
    if (scaled_) {
      const float behind = behind_[(position - 1) * stride + previous];
      const float* factors = edge_scores_.FactorsAt(position).matrix + previous * stride;
      const float* ahead = &ahead_[position * stride];
      const float* after = &marginals_[position * stride];
      for (size_t label = 0; label < stride; ++label) {
        row[label] =
            std::min(behind * factors[label] * ahead[label], std::min(before, after[label]));
      }
    } else {
      std::fill_n(row, stride, 0.0F);
      for (Label label = 0; label < lattice_->labels(); ++label) {
        row[label] = EdgeMarginal(position, previous, label);
      }
    }
  }
}

void Posterior::AddTransitionCounts(float weight, TransitionCounts& counts,
                                    EdgeVisitor each_varied_edge) {
  const size_t stride = lattice_->stride();
  const size_t length = lattice_->length;
  if (scaled_ && lattice_->edges == nullptr) {
    // The factors are the same at every step, so the sum over positions is one matrix product.
    const float* ahead = ahead_.data() + stride;
    if (weight != 1) {
      std::transform(ahead, ahead + (length - 1) * stride, Scratch(scratch_, length * stride),
                     [weight](float value) { return value * weight; });
      ahead = scratch_.data();
    }
    const MatrixView behind{behind_.data(), length - 1, lattice_->labels(), stride};
    AddProduct(behind.Transposed(), ahead, stride, counts.unfactored_.data());
    return;
  }
  float* matrix = Scratch(scratch_, counts.counts_.size());
  for (size_t position = 1; position < length; ++position) {
    EdgeMarginals(position, matrix);
    for (size_t i = 0; weight != 1 && i < counts.counts_.size(); ++i) matrix[i] *= weight;
    counts.Add(matrix);
    if (lattice_->VariesAt(position)) each_varied_edge(position, matrix);
  }
}

void Posterior::TransitionCounts::Reset(const Transitions& transitions) {
  transitions_ = &transitions;
  unfactored_.assign(transitions.matrix_size(), 0);
  counts_.assign(transitions.matrix_size(), 0);
}

void Posterior::TransitionCounts::Add(const float* matrix) {
  std::transform(counts_.begin(), counts_.end(), matrix, counts_.begin(), std::plus<>());
}

void Posterior::TransitionCounts::MoveInto(std::span<double> totals) {
  for (size_t offset = 0; offset < totals.size(); ++offset) totals[offset] += Take(offset);
}

}  // namespace chaintag
