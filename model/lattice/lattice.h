// A lattice is the scores of every labelling of one sequence:
//
//   score(y) = Σ states[i][y[i]] + Σ (transitions + edge terms at i)[y[i - 1]][y[i]]
//
// Start and stop weights are part of the first and last rows of states. A score of kForbidden
// rules a state or an edge out; constraints and label schemes need nothing else.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <array>
#include <limits>
#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "model/core/buffer.h"
#include "model/core/result.h"

namespace chaintag {

inline constexpr float kForbidden = -std::numeric_limits<float>::infinity();

// The floats in a row that has one for each label: whole vectors on every SIMD target. The
// padding holds kForbidden among scores and 0 among probabilities.
constexpr size_t StrideFor(size_t labels) {
  // Vectors of 16 are worth it once their padding is at most about a tenth of the row.
  constexpr size_t kMostInEights = 56;
  const size_t unit = labels <= 4 ? 4 : labels <= kMostInEights ? 8 : 16;
  return (labels + unit - 1) / unit * unit;
}

class SparseFactors;

// The edge scores that all positions share, in each form that the passes read. Matrices have
// labels() rows of stride() floats. Threads may share a const one.
class Transitions {
 public:
  Transitions() = default;
  // `scores` is indexed [previous][label]; its padding may hold anything.
  Transitions(size_t labels, std::span<const float> scores);

  // The same in its own memory: `add` adds the scores to a matrix of zeros.
  void Assign(size_t labels, absl::FunctionRef<void(float*)> add);
  // Changes one score, by its offset in scores().
  void Set(size_t offset, float score);

  size_t labels() const { return labels_; }
  size_t stride() const { return stride_; }
  size_t matrix_size() const { return labels_ * stride_; }
  const float* scores() const { return scores_.data(); }
  const float* scores_transposed() const { return scores_transposed_.data(); }
  // exp(score - shift()), where no score is above the shift.
  const float* factors() const { return factors_.data(); }
  const float* factors_transposed() const { return factors_transposed_.data(); }
  float shift() const { return shift_; }
  // For each previous label, a score that none of its transitions is above.
  const float* ceilings() const { return ceilings_.data(); }

  // Makes gains(), with which Viterbi skips labels that cannot win, and sparse(). It takes labels³
  // steps, so it is for transitions that will be used many times. Neither is made if it would not
  // pay.
  void PrepareForDecoding();
  const SparseFactors* sparse() const { return sparse_.get(); }

  // Under a scheme, a label that continues a span can follow only two others. Viterbi takes those
  // apart, and prunes the steps into the rest, which open.
  struct Continuation {
    Label label;
    std::array<Label, 2> after;
    std::array<float, 2> scores;
  };
  std::span<const Continuation> continuations() const { return continuations_; }
  // Rows with 0 for each label that opens, or that may be followed by all those, else kForbidden.
  const float* opens() const { return opens_.data(); }
  const float* closes() const { return closes_.data(); }
  // [leader][other], for a leader that closes: the most by which a transition from `other` into a
  // label that opens beats the same from the leader.
  const float* gains() const { return gains_.empty() ? nullptr : gains_.data(); }

 private:
  void MakeFactors(float shift);
  void FindContinuations();

  size_t labels_ = 0;
  size_t stride_ = 0;
  Buffer<float> scores_;
  Buffer<float> scores_transposed_;
  Buffer<float> factors_;
  Buffer<float> factors_transposed_;
  Buffer<float> ceilings_;
  std::vector<Continuation> continuations_;
  Buffer<float> opens_;
  Buffer<float> closes_;
  Buffer<float> gains_;
  std::shared_ptr<const SparseFactors> sparse_;
  float shift_ = 0;
};

// Edge scores that depend on the input, made when a pass reaches them.
class EdgeTerms {
 public:
  // Whether the edge into `position`, which is at least 1, has any.
  virtual bool Has(size_t position) const = 0;
  // Adds them to a matrix laid out like Transitions::scores().
  virtual void AddTo(size_t position, float* scores) const = 0;

 protected:
  ~EdgeTerms() = default;
};

// A view: it owns none of the scores.
struct Lattice {
  const Transitions* transitions = nullptr;
  const float* states = nullptr;  // `length` rows.
  size_t length = 0;              // At least 1.
  const EdgeTerms* edges = nullptr;
  std::stop_token stop = {};

  size_t labels() const { return transitions->labels(); }
  size_t stride() const { return transitions->stride(); }
  const float* StatesAt(size_t position) const { return states + position * stride(); }
  bool VariesAt(size_t position) const { return edges != nullptr && edges->Has(position); }
  // For the passes to call at each position; it looks at the token only now and then.
  bool StopsAt(size_t position) const { return position % 256 == 255 && stop.stop_requested(); }
};

// The two ways in which a pass over a lattice fails.
absl::Status NoPathError();
absl::Status StoppedError();

// The matrix of one edge at a time. Scratch space for one thread: a pointer that it returns
// holds until it is asked about another position.
class EdgeScores {
 public:
  // `lattice` must outlive the calls that follow.
  void Reset(const Lattice& lattice) {
    lattice_ = &lattice;
    scores_position_ = factors_position_ = 0;
  }

  // [previous][label] for the edge into `position`.
  const float* Scores(size_t position) {
    return lattice_->VariesAt(position) ? MakeScores(position) : lattice_->transitions->scores();
  }
  // One column of Scores, as a row.
  const float* ScoresInto(size_t position, Label label) {
    if (lattice_->VariesAt(position)) return MakeColumn(position, label);
    return lattice_->transitions->scores_transposed() + label * lattice_->stride();
  }

  struct Factors {
    const float* matrix;  // exp(score - shift)
    float shift;
  };
  Factors FactorsAt(size_t position) {
    if (lattice_->VariesAt(position)) return MakeFactors(position);
    return {lattice_->transitions->factors(), lattice_->transitions->shift()};
  }

  // The score of a whole path, summed in double precision.
  double PathScore(std::span<const Label> path);

 private:
  const float* MakeScores(size_t position);
  const float* MakeColumn(size_t position, Label label);
  Factors MakeFactors(size_t position);

  const Lattice* lattice_ = nullptr;
  Buffer<float> scores_;
  Buffer<float> column_;
  Buffer<float> factors_;
  float shift_ = 0;
  size_t scores_position_ = 0;
  size_t factors_position_ = 0;
};

}  // namespace chaintag
