#pragma once

#include <vector>

#include "model/store/model.h"
#include "model/trainer/examples.h"
#include "model/trainer/text_evaluation.h"
#include "model/trainer/train_options.h"

namespace chaintag {

// A job's files, read once.
struct TrainingData {
  // The training examples, then those of the dev file. Their vectors are standardised. Labels past
  // those of the model occur only in dev.
  Examples examples;
  size_t training_count = 0;
  size_t training_positions = 0;

  Model model;  // With everything but trained weights, origin and self-test.
  Extractor extractor;
  std::optional<Preset> preset;
  std::vector<Sequence> samples;  // For the self-test.
  // Those of the training examples, if there are lists and the job cross-validates.
  std::vector<Sequence> sequences;
  std::vector<KnownText> dev_texts;  // If the model takes raw text.
};

// `init` is the model to start from, or null.
absl::StatusOr<TrainingData> ReadTrainingData(const TrainOptions& options, const Model* init);

}  // namespace chaintag
