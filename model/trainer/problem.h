#pragma once

#include <span>
#include <vector>

#include "model/core/thread_team.h"
#include "model/dataset/training_data.h"
#include "model/optimize/variable_set.h"
#include "model/trainer/train.h"
#include "model/trainer/word_rows.h"

namespace chaintag {

// Some examples, as one batch.
struct ExampleBatch {
  struct Member : Extent {
    const Example* example;
    float weight;     // 0 for a held-out example that breaks an enforced scheme.
    bool is_partial;  // Some label is unknown, one of several, or not the model's.
  };

  size_t places() const { return hits.layout.places; }

  std::vector<Member> members;
  std::vector<Label> labels;  // For each place of the members that are not partial.
  BatchHits hits;
};

// Examples turned into hits on one set of weights: all that an optimiser works on.
class Problem {
 public:
  // `data` must outlive the problem, but its features need not. The weights begin at those of
  // `init`, which may also be their anchor.
  static absl::StatusOr<Problem> Build(const TrainingData& data, const Split& split,
                                       const TrainOptions& options, const Model* init,
                                       ThreadTeam& team, bool is_anchor = false);
  // Makes the held-out examples of a rehearsal training examples.
  void EndRehearsal();

  const TrainingData& data() const { return *data_; }
  const Scorer& scorer() const { return scorer_; }
  const WeightIndexes& indexes() const { return indexes_; }
  const WordRows& word_rows() const { return word_rows_; }
  // With an optimiser that takes one example at a time, each training batch has one.
  const std::vector<ExampleBatch>& training() const { return training_; }
  const std::vector<ExampleBatch>& held_out() const { return held_out_; }
  // The weights at their starting values.
  const Weights& initial() const { return initial_; }
  size_t size() const { return indexes_.first.size(); }

  // What L2 is multiplied by for each weight: at least 1. Empty if there is no anchor.
  std::span<const float> stiffness() const { return stiffness_; }
  float StiffnessOf(size_t weight) const { return stiffness_.empty() ? 1 : stiffness_[weight]; }
  // An optimiser works on a point, which a penalty pulls towards 0. That is the weights themselves,
  // or with an anchor their distance from it.
  Buffer<float> PointOf(const Weights& weights) const;
  float WeightAt(std::span<const float> point, size_t weight) const {
    return anchor_.empty() ? point[weight] : anchor_[weight] + point[weight];
  }
  // Each is divided by `temperature`.
  Weights WeightsAt(std::span<const float> point, float temperature = 1) const;

  // For each weight, the square of a typical step, up to a common factor. 0 for a weight that the
  // data never touches, which stays as it was.
  Buffer<float> StepScales(double l2, bool has_l1, ThreadTeam& team) const;
  // The same for one update, before anything is known of how often it comes.
  float InverseMeanSquare(size_t weight) const {
    return frozen_.Has(weight) ? 0 : inverse_mean_squares_[weight];
  }
  // Whether every value is 1 and every label known, so that variances can be measured.
  bool has_plain_features() const { return has_plain_features_; }
  // Better scales than StepScales, from the measured variances of the state weights.
  void MeasuredStepScales(double l2, std::span<const float> variances,
                          std::span<float> scales) const;

  // Makes the scorer use the weights at this point.
  void SetWeights(std::span<const float> point, ThreadTeam& team);
  // The same, where only some weights and the transitions at some offsets have changed.
  void SetWeights(std::span<const float> point, const VariableSet& changed,
                  std::span<const uint32_t> offsets, ThreadTeam& team);
  // Writes a direction to another array that is laid out like the packed weights.
  void PackDirection(std::span<const float> direction, float* packed, ThreadTeam& team) const;
  // Where in the matrix of transitions a packed weight belongs, if it does.
  std::optional<uint32_t> TransitionAt(uint32_t at) const {
    for (const Hit& hit : scorer_.layout().transition_hits()) {
      if (at - hit.row.begin < hit.row.shape) return at - hit.row.begin;
    }
    return std::nullopt;
  }
  Scorer& mutable_scorer() { return scorer_; }

 private:
  template <class Value>
  void Pack(const VariableSet& weights, const Value& value, float* packed, ThreadTeam& team) const;
  std::vector<ExampleBatch> MakeBatches(std::span<const size_t> indexes, size_t places_in_batch,
                                        std::span<const Row> entry_rows, ThreadTeam& team) const;
  void FindHits(std::span<const Row> entry_rows, bool is_alone, ExampleBatch& batch) const;

  const TrainingData* data_ = nullptr;
  Weights initial_;
  Buffer<float> anchor_;
  Buffer<float> stiffness_;
  Scorer scorer_;
  WeightIndexes indexes_;
  VariableSet packed_weights_;  // Those that some row reads.
  VariableSet frozen_;          // In a rehearsal, those that only its held-out examples call for.
  WordRows word_rows_;
  Buffer<float> variances_;
  Buffer<float> inverse_mean_squares_;
  std::vector<ExampleBatch> training_;
  std::vector<ExampleBatch> held_out_;
  std::vector<ExampleBatch> held_out_singly_;  // For after a rehearsal, if it is to be so.
  bool has_plain_features_ = false;
};

}  // namespace chaintag
