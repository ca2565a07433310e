#pragma once

#include <deque>

#include "model/scoring/batch_scorer.h"
#include "model/tagger/cost.h"
#include "model/tagger/explainer.h"
#include "model/tagger/tagger.h"
#include "model/tagger/text_splitter.h"

namespace chaintag {

// Takes sequences to their results, a batch at a time: it prepares, scores and answers. It holds
// the scratch space for that. What it is given must outlive it.
class Workspace {
 public:
  Workspace(const CompiledModel& model, const Limits& limits, BatchScorer& scorer,
            MemoryMeter* meter);

  // As Tagger::TagEach, with options that have been checked. An error is that of some sequence that
  // spoiled its batch, and leaves the results unfinished.
  absl::Status Tag(std::span<const Sequence* const> sequences, const Options& options,
                   std::span<Result> results, const std::stop_token& stop);

  size_t bytes() const {
    return claim_.bytes() + scratch_.words.claim.bytes() + splitter_.scratch_bytes();
  }

 private:
  absl::Status TagWhole(std::span<const Sequence* const> sequences, const Options& options,
                        std::span<Result> results, const std::stop_token& stop);
  absl::Status TagSentences(const Sequence& document, Options options, Result& result,
                            const std::stop_token& stop);
  // Returns the sequence's length, and leaves the tokens of its text in `tokens_`.
  absl::StatusOr<size_t> Prepare(const Sequence& sequence, const Options& options, Result& result,
                                 const std::stop_token& stop);
  // Nothing if there are no phrases.
  std::optional<PhraseFinder> FinderFor(const Options& options) const;
  // Leaves them in `phrases_`, and may change the tokens of its text.
  void FindPhrases(const Sequence& sequence, const Options& options, Result& result);
  void AddToBatch(const Sequence& sequence, size_t length, const Options& options, Result& result);
  absl::Status FinishBatch(const Options& options, const std::stop_token& stop);
  std::span<const float> Bias(const LabelBias& requested);

  const CompiledModel& model_;
  const ModelInfo& info_;
  const Limits limits_;
  const CostModel cost_;
  const size_t places_in_batch_;
  BatchScorer& scorer_;
  MemoryClaim claim_;
  TextSplitter splitter_;
  BatchScorer::Scratch scratch_;
  Answerer answerer_;
  Explainer explainer_;
  Column tokens_;
  std::vector<PhraseMatch> phrases_;
  std::vector<float> bias_;

  InputBatch batch_;
  SequenceSize batch_size_;
  std::vector<Question> questions_;
  std::deque<Column> batch_tokens_;
};

}  // namespace chaintag
