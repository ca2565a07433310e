#pragma once

#include "model/lattice/curvature.h"
#include "model/lattice/lane_pass.h"
#include "model/lattice/viterbi.h"
#include "model/trainer/problem.h"

namespace chaintag {

// Scores a batch, and gathers the derivatives of a loss by those scores. Every optimiser works
// through it. Scratch space for one thread.
class BatchPass {
 public:
  // Takes the hits of a step's edge features, and the derivatives by that step's scores.
  using EdgeSink = absl::FunctionRef<void(std::span<const Hit>, const float*)>;

  explicit BatchPass(const Problem& problem);

  // Begins on a batch, with derivatives by its state scores of 0. `blank_row` is the scorer's own
  // unless a bias is being tried.
  void Score(const Batch& batch, std::span<const float> blank_row);
  void Score(const Batch& batch) { Score(batch, scorer_.blank_row()); }

  // Returns the batch's Σ weight · -log P(labels), which is infinite if the scores are too large to
  // give it, and adds its derivatives.
  double AddLogLoss(EdgeSink edge_sink);

  // Turns a fully labelled member's derivatives by its state scores into their own derivatives.
  void KeepVariances(const Batch::Member& member);

  // Adds how fast those derivatives change as the weights move along `direction`, which is shaped
  // like the cells, and has been given to ScoreDirection for this batch.
  void ScoreDirection(const float* direction);
  void AddLogLossCurvature(const Batch::Member& member, EdgeSink edge_sink);

  // Takes `margin` off the scores of the example's own labels, so that they must win by more.
  void Handicap(const Batch::Member& member, float margin);
  // Returns the path's score. The second finds the best that agrees with the example's labels.
  double BestPath(const Batch::Member& member, std::vector<Label>& path);
  double BestLabelledPath(const Batch::Member& member, std::vector<Label>& path);
  // Adds the derivatives of amount · the path's score, and returns that score.
  double AddPath(const Batch::Member& member, std::span<const Label> path, float amount,
                 EdgeSink edge_sink);

  // A row for each of the batch's.
  const float* state_derivatives() const { return derivatives_.data(); }
  // Returns those gathered since the last call, laid out like Transitions::scores().
  const float* TakeTransitionDerivatives();
  // Bounds the rounding in long sums of them, at the cost of a pass over the matrix.
  void SettleTransitionDerivatives() { counts_.MoveInto(transition_totals_); }

 private:
  void AddScores(const float* cells, float* states) const;
  const Lattice& LatticeOf(const Batch::Member& member);
  // Rules out, in the batch's scores, the labels that the example's own exclude.
  void KeepToLabels(const Batch::Member& member);
  std::span<const Label> KnownPath(const Batch::Member& member) const;
  double AddLogPartition(const Batch::Member& member, float weight, EdgeSink edge_sink);
  double AddLogPartitions(std::span<const Batch::Member> members, EdgeSink edge_sink);

  const Scorer& scorer_;
  const Examples& examples_;
  const size_t stride_;
  const Batch* batch_ = nullptr;
  Buffer<float> states_;
  Buffer<float> derivatives_;
  Lattice lattice_;
  EdgeHits edges_;
  Steps steps_;
  Viterbi viterbi_;
  Posterior posterior_;
  LanePass lane_pass_;
  std::vector<Lane> lanes_;

  Posterior::TransitionCounts counts_;
  std::vector<double> transition_totals_;
  Buffer<float> transition_derivatives_;
  Buffer<float> one_edge_;  // All 0 between calls.

  Curvature curvature_;
  const float* direction_ = nullptr;
  Buffer<float> direction_states_;
  Buffer<float> direction_transitions_;
};

}  // namespace chaintag
