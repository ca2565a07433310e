// Decides which weights a model has.
#pragma once

#include <span>

#include "model/core/thread_team.h"
#include "model/dataset/training_data.h"
#include "model/trainer/train.h"

namespace chaintag {

// How often a weight was called on, from which the optimisers judge how far to move it.
struct WeightUse {
  float with_label = 0;   // Weighted occurrences of its feature that have its label.
  float feature = 0;      // All occurrences of its feature. 0 if only the earlier model knows it.
  float mean_square = 1;  // Of the feature's values.
  // Whether the earlier model could have had it: it has the label, and the line of the template.
  bool was_possible = true;
  bool is_held_out = false;  // Whether it would not exist without a rehearsal's held-out examples.
};

struct ChosenWeights {
  Weights weights;         // At their starting values.
  Buffer<WeightUse> uses;  // One for each trained weight.
};

// From the examples that will be trained on, and from `init` if it is not null. Refuses a job that
// would not fit in memory, before it makes the weights.
absl::StatusOr<ChosenWeights> ChooseWeights(const TrainingData& data, const Split& split,
                                            const TrainOptions& options, const Model* init,
                                            ThreadTeam& team);

}  // namespace chaintag
