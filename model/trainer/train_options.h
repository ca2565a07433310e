#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/core/label_set.h"
#include "model/core/options.h"
#include "model/corpus/syntax.h"
#include "model/features/presets.h"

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

enum class Dialect { kChaintag, kWapiti };
template <>
struct EnumNames<Dialect> {
  static constexpr std::array kNames{"chaintag", "wapiti"};
};

struct Penalty {
  double l1 = 0;
  double l2 = 0;
};

// What is unset is decided from the data.
struct TrainOptions {
  std::vector<std::string> data;
  std::string dev;
  DataOptions reading;

  std::string template_path;
  std::string template_text;  // In place of a file.
  Dialect dialect = Dialect::kChaintag;
  std::optional<Preset> preset;
  std::optional<NamedTokenizer> tokenizer;
  std::optional<bool> sentences;  // Whether to learn where they end.
  std::optional<Scheme> scheme;
  WeightSet weights = WeightSet::kSeen;
  bool start_stop = true;
  size_t min_count = 1;
  std::optional<LabelBias> bias;

  Algorithm algorithm = Algorithm::kLbfgs;
  std::optional<double> l1;
  std::optional<double> l2;
  std::optional<size_t> max_iterations;
  double tolerance = 1e-4;  // How close to its minimum the objective must be, relatively.
  size_t patience = 0;      // If not 0, stop after this many checks on dev with no gain.
  bool cross_validates = false;
  size_t threads = 1;
  size_t max_memory = 0;  // In bytes; 0 for all that there is.
  bool logs = true;       // A model that is part of another is trained without a word.
};

}  // namespace chaintag
