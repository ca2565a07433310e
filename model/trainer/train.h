// Trains a model in this process. It reports through callbacks, and sets nothing global.
#pragma once

#include <chrono>
#include <functional>

#include "model/core/options.h"
#include "model/dataset/dataset_options.h"
#include "model/tagger/compiled_model.h"

namespace chaintag {

enum class Algorithm { kLbfgs, kNewton, kSgd, kPerceptron, kPassiveAggressive, kArow };
template <>
struct EnumNames<Algorithm> {
  static constexpr std::array kNames{"lbfgs", "newton", "sgd", "perceptron", "pa", "arow"};
};

// Whether it maximises likelihood, and so gives probabilities that mean something.
inline bool FitsLikelihood(Algorithm algorithm) { return algorithm <= Algorithm::kSgd; }

// Which pairs of a feature and a label get a weight.
enum class WeightSet { kSeen, kAll };
template <>
struct EnumNames<WeightSet> {
  static constexpr std::array kNames{"seen", "all"};
};

struct Penalty {
  double l1 = 0;
  double l2 = 0;
};

struct TrainOptions : DatasetOptions {
  WeightSet weights = WeightSet::kSeen;
  WeightSet transitions = WeightSet::kAll;
  // As CRFsuite's feature.minfreq: a pair of a feature and a label, or of two labels, gets no
  // weight if its values sum to less.
  std::optional<double> min_freq;
  bool start_stop = true;
  std::optional<LabelBias> bias;

  Algorithm algorithm = Algorithm::kLbfgs;
  std::optional<double> l1;
  std::optional<double> l2;
  std::optional<size_t> max_iterations;
  // How close to its minimum the objective must be, relatively.
  std::optional<double> tolerance;
  size_t patience = 0;  // If not 0, stop after this many checks on dev with no gain.
};

struct Checkpoint;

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

// `init` is a model to start from, or null.
absl::StatusOr<std::shared_ptr<const CompiledModel>> TrainModel(
    const TrainOptions& options, const TrainHooks& hooks = {}, const CompiledModel* init = nullptr);

}  // namespace chaintag
