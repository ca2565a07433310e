#pragma once

#include <memory>
#include <span>
#include <stop_token>

#include "model/core/limits.h"
#include "model/core/memory_meter.h"
#include "model/core/options.h"
#include "model/core/result.h"
#include "model/core/sequence.h"
#include "model/tagger/compiled_model.h"

namespace chaintag {

class BatchScorer;
class Workspace;

// Labels sequences with one model. It keeps scratch space between calls, so each thread needs its
// own. A result depends on nothing but the model, the sequence and the options.
class Tagger {
 public:
  // A meter, which must outlive it, is told of its scratch space. What that refuses fails as
  // RESOURCE_EXHAUSTED.
  explicit Tagger(std::shared_ptr<const CompiledModel> model, Limits limits = {},
                  MemoryMeter* meter = nullptr);
  Tagger(Tagger&&) noexcept;
  ~Tagger();

  // Overwrites `result`, whose status tells whether it worked. Gives up soon after `stop`.
  void Tag(const Sequence& sequence, const Options& options, Result& result,
           const std::stop_token& stop = {});

  // The same for each sequence, in less time. A null one is skipped, with its result.
  void TagEach(std::span<const Sequence* const> sequences, const Options& options,
               std::span<Result> results, const std::stop_token& stop = {});

 private:
  std::shared_ptr<const CompiledModel> model_;
  Limits limits_;
  MemoryMeter* meter_;
  std::unique_ptr<BatchScorer> scorer_;
  std::unique_ptr<Workspace> workspace_;
};

// As many sequences as are worth giving to TagEach at once.
inline constexpr size_t kSequencesInBatch = 16;

// The errors that would be the same for every sequence.
absl::Status CheckOptions(const Options& options, const ModelInfo& model, const Limits& limits);

// The most labels and probabilities that a result for `length` positions can hold.
size_t CountAnswers(const Options& options, size_t labels, size_t length);
// Whether they are so few that a whole batch's results can be held at once.
bool HasSmallResults(const Options& options, size_t labels);

}  // namespace chaintag
