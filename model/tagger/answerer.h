#pragma once

#include "model/core/options.h"
#include "model/lattice/posterior.h"
#include "model/lattice/viterbi.h"
#include "model/scoring/scorer.h"
#include "model/tagger/phrase_finder.h"

namespace chaintag {

// The passes over a sequence that its answers need.
struct Passes {
  Passes(const Options& options, bool is_constrained);

  bool posterior;
  bool best_path;
  bool named_features;  // The explainer's.
};

struct Question {
  const Sequence* sequence;  // For its text, and its allowed and known labels.
  Result* result;            // Empty, but for the tokens of its text.
  std::vector<PhraseMatch> phrases = {};
};

// Reads answers off lattices: all but the reasons and the coverage, which need the features' names.
// Scratch space for one thread; what it is given must outlive it.
class Answerer {
 public:
  Answerer(const ModelInfo& model, const Scorer& scorer)
      : model_(model), labels_(model.labels), scorer_(scorer) {}

  // There is a question for each lattice, and the options have been checked. It may change the
  // scores. A result's status tells whether it worked.
  void Answer(std::span<const Question> questions, const Options& options, BatchScores& scores,
              const std::stop_token& stop = {});

 private:
  absl::Status AnswerOne(const Question& question, const Options& options);
  void AddScores(std::span<const float> scores);
  absl::Status ReadKnownLabels(const Sequence& sequence);
  void BreakWordsAtSpaces(std::span<const TextRange> tokens);
  absl::Status Constrain(const Ragged<std::string_view>& allowed, Result& result);
  absl::Status DecodePosterior(std::vector<Label>& labels);
  double LogProbability(std::span<const Label> path);
  void AddConfidence(Result& result);
  float* StatesAt(size_t position) { return states_ + position * scorer_.stride(); }

  const ModelInfo& model_;
  const LabelSet& labels_;
  const Scorer& scorer_;
  Lattice lattice_;
  float* states_ = nullptr;  // The lattice's, for ruling labels out.
  Viterbi viterbi_;
  Posterior posterior_;
  std::vector<Label> known_labels_;
  std::vector<float> kept_;
  Buffer<float> marginal_scores_;
};

}  // namespace chaintag
