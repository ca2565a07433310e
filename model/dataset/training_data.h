#pragma once

#include <vector>

#include "model/dataset/dataset_options.h"
#include "model/dataset/folds.h"
#include "model/eval/text_evaluation.h"
#include "model/store/model.h"

namespace chaintag {

// A job's sequences, read once.
struct TrainingData {
  // The training examples, then those of the dev file. Their vectors are standardised. Labels past
  // those of the model occur only in dev.
  Examples examples;
  size_t training_count = 0;
  size_t training_positions = 0;
  Folds folds;  // Of the training examples.

  Model model;  // With everything but trained weights, origin and self-test.
  Template lines;
  Extractor extractor;
  std::optional<Preset> preset;
  std::vector<Sequence> samples;  // For the self-test.
  bool has_learned_lists = false;
  // Those of the training examples, if they are to be kept or there are lists to learn for each
  // fold.
  std::vector<Sequence> sequences;
  std::vector<KnownText> dev_texts;  // If the model takes raw text.
};

// Indexes of examples.
struct Split {
  std::vector<size_t> training;
  std::vector<size_t> held_out;
  bool is_rehearsal = false;  // Whether those held out will be trained on afterwards.

  // The training examples, with one of so many folds held out.
  static Split OffFold(const TrainingData& data, size_t fold, size_t folds);
  // All of them, with the dev examples held out.
  static Split WithDev(const TrainingData& data);
};

}  // namespace chaintag
