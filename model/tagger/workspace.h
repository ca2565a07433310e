#pragma once

#include "model/lattice/viterbi.h"
#include "model/scoring/sequence_scorer.h"
#include "model/tagger/cost.h"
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
            TextSplitter& splitter, MemoryMeter* meter);

  // The options have been checked. Returns whether the other steps are to follow; if not, the
  // result is complete.
  bool Begin(const Sequence& sequence, const Options& options, Result& result,
             const std::stop_token& stop);
  void FindRows() { scorer_.FindRows(); }
  void Finish();

  // Whether the last sequence grew the scratch space past what is worth keeping.
  bool IsSwollen() const {
    constexpr size_t kMostBytesKept = size_t{16} << 20;
    // A text that was refused has made no claim for its tokens.
    constexpr size_t kMostTokensKept = 65'536;
    return claim_.bytes() > kMostBytesKept || tokens_.size() > kMostTokensKept;
  }

 private:
  absl::Status MakeKeys(const Sequence& sequence, const Options& options, Result& result);
  absl::Status Answer(const Sequence& sequence, const Options& options, Result& result);
  absl::StatusOr<FeatureInput> Prepare(const Sequence& sequence, const Options& options,
                                       Result& result);
  void ClaimScratch(const Sequence& sequence, const Options& options);
  absl::Status ReadKnownLabels(const Sequence& sequence, size_t length);
  std::span<const float> Bias(const LabelBias& requested);
  void BreakWordsAtSpaces(std::span<const TextRange> tokens);
  absl::Status Constrain(const Ragged<std::string_view>& allowed, Result& result);
  absl::Status DecodePosterior(std::vector<Label>& labels);
  double LogProbability(std::span<const Label> path);
  void AddConfidence(Result& result);

  const CompiledModel& model_;
  const LabelSet& labels_;
  const Limits limits_;
  TextSplitter& splitter_;
  const CostModel cost_;
  MemoryClaim claim_;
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
  Buffer<float> marginal_scores_;
};

}  // namespace chaintag
