// An unfinished job. Its file is a model file with further sections, so it works as a model.
#pragma once

#include <map>
#include <string>

#include "model/core/file.h"
#include "model/dataset/training_data.h"
#include "model/trainer/train.h"

namespace chaintag {

// All that decides what a job is aiming at: a digest or a value, by what users call it. How long
// the job may run, and on how many threads, is not part of it.
using JobIdentity = std::map<std::string, std::string>;

JobIdentity IdentityOf(const TrainingData& data, const TrainOptions& options, Penalty penalty,
                       const Model* init);

// Such as "the data, --l2". Empty if they are the same job.
std::string DifferencesBetween(const JobIdentity& a, const JobIdentity& b);

enum class Stage {
  kRehearsal,  // On nine tenths of the data, to fit a bias or a temperature on the rest.
  kFinal,
};
template <>
struct EnumNames<Stage> {
  static constexpr std::array kNames{"rehearsal", "final"};
};

// The weights that have scored best on the dev file, for --patience.
struct BestOnDev {
  double score = 0;
  size_t iteration = 0;
  double objective = 0;
  size_t checks_since = 0;
  Buffer<float> point = {};  // As the optimiser has it.
};

struct Checkpoint {
  Model model;  // With every weight of its stage, even those at 0, and the bias so far.
  JobIdentity job;
  Stage stage = Stage::kFinal;
  size_t iterations = 0;
  float temperature = 1;  // The model's weights have been divided by it.
  BestOnDev best = {};
};

absl::Status WriteCheckpoint(const Checkpoint& checkpoint, AtomicFile& file);
// INVALID_ARGUMENT or DATA_LOSS means that the file was read, but is not a whole checkpoint.
absl::StatusOr<Checkpoint> ReadCheckpoint(const std::string& path);

}  // namespace chaintag
