// Finds the labels of training data that are probably wrong.
#pragma once

#include "model/trainer/trainer.h"

namespace chaintag {

struct Suspect {
  size_t example;
  size_t position;
  // By a model that was not trained on its sequence.
  float probability;
  Label likelier;  // The likeliest of the others.
  float likelier_probability;
  // What they are ranked by: the log odds against the label, partly given its neighbours' labels.
  float doubt;
  // A position with the same input around it and another label, if there is one.
  std::optional<std::pair<size_t, size_t>> conflict = {};
};

// The likeliest first. The data has kept its sequences.
absl::StatusOr<std::vector<Suspect>> Audit(const TrainingData& data, const TrainOptions& options,
                                           size_t folds, const TrainHooks& hooks);

}  // namespace chaintag
