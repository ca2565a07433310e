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
  // Takes the hits of an edge's features, and the derivatives by its scores.
  using EdgeSink = absl::FunctionRef<void(std::span<const Hit>, const float*)>;

  explicit BatchPass(const Problem& problem);

  // Begins on a batch, with derivatives by its state scores of 0.
  void Score(const ExampleBatch& batch);

  // Returns the batch's Σ weight · -log P(labels), which is infinite if the scores are too large to
  // give it, and adds its derivatives.
  double AddLogLoss(const LaneSteps& steps, EdgeSink edge_sink);

  // Turns a fully labelled member's derivatives by its state scores into their own derivatives.
  void KeepVariances(const ExampleBatch::Member& member);

  void ScoreDirection(const float* direction);
  // Adds how fast those derivatives change as the weights move along `direction`, which is laid out
  // like the packed weights, and has been given to ScoreDirection for this batch.
  void AddLogLossCurvature(const ExampleBatch::Member& member, EdgeSink edge_sink);

  // Takes `margin` off the scores of the example's own labels, so that they must win by more.
  void Handicap(const ExampleBatch::Member& member, float margin);
  // Returns the path's score. The second finds the best that agrees with the example's labels.
  double BestPath(const ExampleBatch::Member& member, std::vector<Label>& path);
  double BestLabelledPath(const ExampleBatch::Member& member, std::vector<Label>& path);
  // Adds the derivatives of amount · the path's score, and returns that score.
  double AddPath(const ExampleBatch::Member& member, std::span<const Label> path, float amount,
                 EdgeSink edge_sink);

  const ScoreMatrix& state_derivatives() const { return derivatives_; }
  // Returns those gathered since the last call, laid out like Transitions::scores().
  const float* TakeTransitionDerivatives();
  // The same for one of them, which leaves the others as they are.
  float TakeTransitionDerivative(size_t offset) {
    return static_cast<float>(std::exchange(transition_totals_[offset], 0) + counts_.Take(offset));
  }
  // Bounds the rounding in long sums of them, at the cost of a pass over the matrix, or over some.
  void SettleTransitionDerivatives() { counts_.MoveInto(transition_totals_); }
  void SettleTransitionDerivatives(std::span<const uint32_t> offsets) {
    for (const uint32_t offset : offsets) transition_totals_[offset] += counts_.Take(offset);
  }

 private:
  const Lattice& LatticeOf(const ExampleBatch::Member& member);
  // Rules out, in the batch's scores, the labels that the example's own exclude.
  void KeepToLabels(const ExampleBatch::Member& member);
  std::span<const Label> KnownPath(const ExampleBatch::Member& member) const;
  double AddLogPartition(const ExampleBatch::Member& member, float weight, EdgeSink edge_sink);
  double AddLogPartitions(const LaneSteps& steps, std::span<const ExampleBatch::Member> members,
                          EdgeSink edge_sink);

  const Scorer& scorer_;
  const Examples& examples_;
  const size_t stride_;
  const ExampleBatch* batch_ = nullptr;
  BatchScores scores_;
  ScoreMatrix derivatives_;
  EdgeScores edge_scores_;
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
  ScoreMatrix direction_states_;
  Buffer<float> direction_transitions_;
};

}  // namespace chaintag
