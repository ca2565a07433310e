#include "model/lattice/lattice.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/lattice/matrix.h"
#include "model/lattice/sparse_factors.h"

namespace chaintag {

Transitions::Transitions(size_t labels, std::span<const float> scores) {
  Assign(labels, [&](float* own) { std::copy_n(scores.begin(), matrix_size(), own); });
}

void Transitions::Assign(size_t labels, absl::FunctionRef<void(float*)> add) {
  labels_ = labels;
  stride_ = StrideFor(labels);
  scores_.assign(matrix_size(), 0);
  add(scores_.data());
  scores_transposed_.resize(matrix_size());
  ceilings_.assign(stride_, kForbidden);
  // A band of rows at a time, so that each line of the transposed matrix is written at once.
  constexpr size_t kBand = 16;
  for (size_t first = 0; first < labels; first += kBand) {
    for (size_t label = 0; label < labels; ++label) {
      for (size_t previous = first; previous < std::min(labels, first + kBand); ++previous)
        scores_transposed_[label * stride_ + previous] = scores_[previous * stride_ + label];
    }
  }
  for (size_t label = 0; label < labels; ++label) {
    for (Buffer<float>* matrix : {&scores_, &scores_transposed_})
      std::fill_n(matrix->data() + label * stride_ + labels, stride_ - labels, kForbidden);
    ceilings_[label] = FiniteMax({&scores_[label * stride_], stride_});
  }
  continuations_.clear();
  opens_.assign(labels, 0);
  opens_.resize(stride_, kForbidden);
  closes_ = opens_;
  gains_.clear();
  sparse_.reset();
  MakeFactors(FiniteMax(ceilings_));
}

void Transitions::MakeFactors(float shift) {
  shift_ = shift;
  ExpBelow(shift, scores_, Scratch(factors_, matrix_size()));
  ExpBelow(shift, scores_transposed_, Scratch(factors_transposed_, matrix_size()));
}

void Transitions::Set(size_t offset, float score) {
  // Scores tend to go on rising.
  constexpr float kHeadroom = 1;
  const size_t previous = offset / stride_;
  const size_t transposed = offset % stride_ * stride_ + previous;
  scores_[offset] = scores_transposed_[transposed] = score;
  ceilings_[previous] = std::max(ceilings_[previous], score);
  if (score > shift_) return MakeFactors(score + kHeadroom);
  factors_[offset] = factors_transposed_[transposed] = std::exp(score - shift_);
}

void Transitions::FindContinuations() {
  for (Label label = 0; label < labels_; ++label) {
    const float* into = &scores_transposed_[label * stride_];
    Continuation continuation{label, {}, {kForbidden, kForbidden}};
    if (std::count(into, into + labels_, kForbidden) + continuation.after.size() < labels_) {
      for (Label previous = 0; previous < labels_; ++previous) {
        if (into[previous] == kForbidden) closes_[previous] = kForbidden;
      }
      continue;
    }
    for (Label previous = 0, count = 0; previous < labels_; ++previous) {
      if (into[previous] == kForbidden) continue;
      continuation.after[count] = previous;
      continuation.scores[count++] = into[previous];
    }
    opens_[label] = kForbidden;
    continuations_.push_back(continuation);
  }
}

void Transitions::PrepareForDecoding() {
  constexpr size_t kFewestLabels = 9;
  constexpr size_t kFewestUnderScheme = 33;
  // Past this, the table takes longer to make than it saves on most files.
  constexpr size_t kMostLabels = 400;
  if (std::optional<SparseFactors> sparse = SparseFactors::Create(*this, {}, false);
      sparse && sparse->Refresh(*this))
    sparse_ = std::make_shared<const SparseFactors>(*std::move(sparse));
  const bool forbids =
      std::cmp_greater(std::ranges::count(scores_, kForbidden), labels_ * (stride_ - labels_));
  if (labels_ < (forbids ? kFewestUnderScheme : kFewestLabels)) return;
  FindContinuations();
  if (labels_ > kMostLabels) return;
  // gains[leader][other] = max over labels of (scores[other][label] - scores[leader][label]).
  Buffer<float> losses(matrix_size(), kForbidden);
  for (size_t leader = 0; leader < labels_; ++leader) {
    for (size_t label = 0; closes_[leader] == 0 && label < labels_; ++label) {
      if (opens_[label] == 0) losses[leader * stride_ + label] = -scores_[leader * stride_ + label];
    }
  }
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
    const std::span scores(MakeScores(position), lattice_->transitions->matrix_size());
    ExpBelow(shift_ = FiniteMax(scores), scores, Scratch(factors_, scores.size()));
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
