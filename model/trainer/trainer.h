#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

#include "model/trainer/optimizer.h"

namespace chaintag {

struct TrainProgress {
  std::string_view stage;  // Empty for the run that makes the model.
  size_t iteration;
  double objective;
  // Set when the dev file has just been tagged.
  std::optional<double> dev_score = {};
  std::string_view dev_measure = {};
};

// How a caller watches and steers a job. Each may be left empty.
struct TrainHooks {
  std::function<void(const TrainProgress&)> progress;
  // Once it returns true, the job ends with the weights so far.
  std::function<bool()> interrupted;
  // Given the model so far at every interval. Training from it with `init` resumes the job.
  std::function<void(const Model&)> checkpoint;
  std::chrono::duration<double> checkpoint_interval{60};
};

struct Trained {
  Model model;
  Penalty penalty;
  double objective = 0;
  size_t weights = 0;  // That were trained; those at 0 are not in the model.
  size_t iterations = 0;
  std::string reason;
  std::optional<double> dev_score;
  std::optional<double> dev_text_score;  // The same from raw text.
};

// The errors that need no data to be found.
absl::Status CheckTrainOptions(const TrainOptions& options);

// The user's, and for the rest what suits the features.
Penalty ChoosePenalty(const TrainOptions& options, const TrainingData& data, const Model* init);

// Trains on `data`, which was read with the same options and `init`, and uses up its features.
absl::StatusOr<Trained> Train(TrainingData& data, const TrainOptions& options, const Model* init,
                              const TrainHooks& hooks);

// Splits the training examples: those of one of `folds` runs of adjacent examples are held out.
struct Split {
  std::vector<size_t> training;
  std::vector<size_t> held_out;

  static Split OffFold(const TrainingData& data, size_t fold, size_t folds);
  // All of them, with the dev file's held out.
  static Split WithDev(const TrainingData& data);
};

}  // namespace chaintag
