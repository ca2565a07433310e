#include "model/lattice/lattice.h"

#include <algorithm>

#include "model/lattice/matrix.h"

namespace chaintag {

Transitions::Transitions(size_t labels, std::span<const float> scores)
    : labels_(labels),
      stride_(StrideFor(labels)),
      scores_(matrix_size(), kForbidden),
      scores_transposed_(matrix_size(), kForbidden),
      factors_(matrix_size()),
      factors_transposed_(matrix_size()) {
  for (size_t previous = 0; previous < labels; ++previous) {
    for (size_t label = 0; label < labels; ++label) {
      const float score = scores[previous * stride_ + label];
      scores_[previous * stride_ + label] = score;
      scores_transposed_[label * stride_ + previous] = score;
    }
  }
  shift_ = ExpBelowMax(scores_, factors_.data());
  ExpBelowMax(scores_transposed_, factors_transposed_.data());
}

void Transitions::PrepareForDecoding() {
  constexpr size_t kFewestLabels = 9;
  constexpr size_t kMostLabels = 1500;
  if (labels_ < kFewestLabels || labels_ > kMostLabels) return;
  // Where the leader's transitions are forbidden, as under a scheme, nearly every label contends.
  for (size_t previous = 0; previous < labels_; ++previous) {
    if (std::count(&scores_[previous * stride_], &scores_[previous * stride_] + labels_,
                   kForbidden) != 0)
      return;
  }
  // gains[leader][other] = max over labels of (scores[other][label] - scores[leader][label]).
  Buffer<float> losses(matrix_size());
  std::transform(scores_.begin(), scores_.end(), losses.begin(), std::negate<>());
  gains_.resize(matrix_size());
  MaxSumProduct({losses.data(), labels_, labels_, stride_}, scores_transposed(), stride_,
                gains_.data());
}

absl::Status NoPathError() { return absl::FailedPreconditionError("every path is ruled out"); }

absl::Status StoppedError() { return absl::CancelledError("stopped before it was finished"); }

const float* EdgeScores::MakeScores(size_t position) {
  if (scores_position_ != position) {
    const Transitions& shared = *lattice_->transitions;
    std::copy_n(shared.scores(), shared.matrix_size(), Scratch(scores_, shared.matrix_size()));
    lattice_->edges->AddTo(position, scores_.data());
    scores_position_ = position;
  }
  return scores_.data();
}

const float* EdgeScores::MakeColumn(size_t position, Label label) {
  const float* scores = MakeScores(position);
  const size_t stride = lattice_->stride();
  column_.assign(stride, kForbidden);
  for (size_t previous = 0; previous < lattice_->labels(); ++previous) {
    column_[previous] = scores[previous * stride + label];
  }
  return column_.data();
}

EdgeScores::Factors EdgeScores::MakeFactors(size_t position) {
  if (factors_position_ != position) {
    const size_t cells = lattice_->transitions->matrix_size();
    shift_ = ExpBelowMax({MakeScores(position), cells}, Scratch(factors_, cells));
    factors_position_ = position;
  }
  return {factors_.data(), shift_};
}

double EdgeScores::PathScore(std::span<const Label> path) {
  const size_t stride = lattice_->stride();
  double states = lattice_->states[path[0]];
  double edges = 0;
  for (size_t position = 1; position < path.size(); ++position) {
    states += lattice_->states[position * stride + path[position]];
    edges += Scores(position)[path[position - 1] * stride + path[position]];
  }
  return states + edges;
}

}  // namespace chaintag
