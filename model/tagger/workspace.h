#pragma once

#include "model/lattice/viterbi.h"
#include "model/scoring/sequence_scorer.h"
#include "model/tagger/explainer.h"
#include "model/tagger/tagger.h"

namespace chaintag {

// An error if a result of `length` positions could be past the limit.
absl::Status CheckAnswerCount(const Options& options, size_t labels, size_t length,
                              const Limits& limits);

// Takes one sequence after another to its result, in the steps of SequenceScorer. Scratch space for
// one thread; what it is given must outlive it.
class Workspace {
 public:
  Workspace(const CompiledModel& model, const Limits& limits, WordCache& words,
            TextSplitter& splitter);

  // The options have been checked. Returns whether the other steps are to follow; if not, the
  // result is complete.
  bool Begin(const Sequence& sequence, const Options& options, Result& result,
             const std::stop_token& stop);
  void FindRows() { scorer_.FindRows(); }
  void Finish();

  // Whether the last sequence grew the scratch space past what is worth keeping.
  bool IsSwollen() const {
    constexpr size_t kMostPositionsKept = 20'000;
    constexpr size_t kMostCellsKept = 1'000'000;
    return std::max(length_, tokens_.size()) > kMostPositionsKept ||
           length_ * labels_.size() > kMostCellsKept;
  }

 private:
  absl::Status MakeKeys(const Sequence& sequence, const Options& options, Result& result);
  absl::Status Answer(const Sequence& sequence, const Options& options, Result& result);
  absl::StatusOr<FeatureInput> Prepare(const Sequence& sequence, const Options& options,
                                       Result& result);
  absl::Status ReadKnownLabels(const Sequence& sequence, size_t length);
  std::span<const float> Bias(const LabelBias& requested);
  void BreakWordsAtSpaces(std::span<const TextRange> tokens);
  absl::Status Constrain(const Ragged<std::string_view>& allowed, Result& result);
  double LogProbability(std::span<const Label> path);
  void AddConfidence(Result& result);

  const CompiledModel& model_;
  const LabelSet& labels_;
  const Limits limits_;
  TextSplitter& splitter_;
  SequenceScorer scorer_;
  Lattice lattice_;
  Viterbi viterbi_;
  Posterior posterior_;
  Explainer explainer_;

  const Sequence* sequence_ = nullptr;
  const Options* options_ = nullptr;
  Result* result_ = nullptr;
  const std::stop_token* stop_ = nullptr;
  FeatureInput input_{};
  std::span<const float> blank_row_;
  size_t length_ = 0;
  Column tokens_;
  std::vector<Label> known_labels_;
  std::vector<float> bias_;
  std::vector<float> kept_;
};

}  // namespace chaintag
