#pragma once

#include <chrono>
#include <functional>

#include "model/trainer/checkpoint.h"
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
  // Told the size of a file with all the weights, before they are trained. An error ends the job.
  std::function<absl::Status(size_t)> sized;
  // Once it returns true, the job makes a last checkpoint and ends as CANCELLED.
  std::function<bool()> interrupted;
  std::function<void(const Checkpoint&)> checkpoint;
  std::chrono::duration<double> checkpoint_interval{60};

  bool IsInterrupted() const { return interrupted && interrupted(); }
};

// A checkpoint of the same job. It is read when its weights are needed, so that it adds nothing to
// the job's peak of memory.
struct Resumption {
  std::string path;
  Stage stage;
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
                              const TrainHooks& hooks, const Resumption* resumed = nullptr);

// Splits the training examples: those of one of `folds` runs of adjacent examples are held out.
struct Split {
  std::vector<size_t> training;
  std::vector<size_t> held_out;

  static Split OffFold(const TrainingData& data, size_t fold, size_t folds);
  // All of them, with the dev file's held out.
  static Split WithDev(const TrainingData& data);
};

// A job's problem on some of its examples. With `init`, a penalty pulls towards that model.
// Without, the weights begin at those of `start`, if there is one.
absl::StatusOr<Problem> PoseProblem(const TrainingData& data, const Split& split,
                                    const TrainOptions& options, const Model* init,
                                    const TrainHooks& hooks, ThreadTeam& team,
                                    const Model* start = nullptr);

}  // namespace chaintag
