#pragma once

#include "model/trainer/algorithms.h"
#include "model/trainer/checkpoint.h"

namespace chaintag {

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

// `init` is the model to start from, or null.
absl::StatusOr<TrainingData> ReadTrainingData(const TrainOptions& options, const Model* init);

struct WordedText;
using ShowSequence = std::function<absl::Status(const Record&, const WordedText*)>;
// Shows each sequence as training would see it, with the text that it was split from, if any.
absl::Status ShowTrainingData(const TrainOptions& options, const ShowSequence& show);

// The errors that need no data to be found.
absl::Status CheckTrainOptions(const TrainOptions& options);

// The user's, and for the rest what suits the features.
Penalty ChoosePenalty(const TrainOptions& options, const TrainingData& data, const Model* init);

double ChooseTolerance(const TrainOptions& options, const TrainingData& data, const Model* init);
// For a run whose only use is its held-out scores.
double Roughly(double tolerance);

// Trains on `data`, which was read with the same options and `init`, and uses up its features.
absl::StatusOr<Trained> Train(TrainingData& data, const TrainOptions& options, const Model* init,
                              const TrainHooks& hooks, const Resumption* resumed = nullptr);

// A job's problem on some of its examples. With `init`, a penalty pulls towards that model.
absl::StatusOr<Problem> PoseProblem(const TrainingData& data, const Split& split,
                                    const TrainOptions& options, const Model* init,
                                    const TrainHooks& hooks, ThreadTeam& team);

}  // namespace chaintag
