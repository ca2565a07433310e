#include "model/tagger/tagger.h"

#include <algorithm>
#include <cmath>

#include "model/tagger/phrase_marks.h"
#include "model/tagger/workspace.h"

namespace chaintag {
namespace {

// Scratch space that has grown past this is dropped as soon as its call ends.
constexpr size_t kMostScratchBytesKept = size_t{16} << 20;

size_t MostSelected(Selection selection, size_t candidates) {
  if (selection.top_k != 0) candidates = std::min<size_t>(candidates, selection.top_k);
  // Probabilities sum to 1, so only so many can reach a threshold.
  if (selection.threshold * static_cast<double>(candidates) > 1)
    return static_cast<size_t>(1 / selection.threshold) + 1;
  return candidates;
}

absl::Status CheckSentenceOptions(const Options& options, const InputSpec& input) {
  if (!input.splits_sentences) {
    return Invalid(
        "the model has not learned where sentences end. Train it with --sentences, on data whose "
        "sequences are sentences");
  }
  if (options.nbest != 0 || options.edge_marginals || options.score || options.coverage) {
    return Invalid(
        "nbest, edge_marginals, score and coverage are for one sequence, so they cannot go with "
        "sentences. Send each sentence again for them");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckOptions(const Options& options, const ModelInfo& model, const Limits& limits) {
  if (options.sentences) CHAINTAG_TRY(CheckSentenceOptions(options, model.input));
  if (options.nbest > limits.nbest)
    return TooLarge("nbest is {}, past the limit of {}", options.nbest, limits.nbest);
  for (const Selection& selection : {options.marginal_selection, options.edge_selection}) {
    if (!(selection.threshold >= 0 && selection.threshold <= 1))
      return Invalid("a threshold must be from 0 to 1, but is {}", selection.threshold);
  }
  if (options.bias.size() > kMaxLabels)
    return TooLarge("the bias has more entries than the limit of {}", kMaxLabels);
  for (const auto& [label, amount] : options.bias) {
    CHAINTAG_TRY(At("bias", model.labels.Require(label).status()));
    if (!(std::abs(amount) <= kMaxWeight))
      return Invalid("the bias for {} must be a number within ±{:g}", Quoted(label), kMaxWeight);
  }
  return CheckPhrases(options.phrases, model);
}

size_t CountAnswers(const Options& options, size_t labels, size_t length) {
  // A reason's name and meaning are as large as several numbers.
  constexpr size_t kAnswersInReason = 8;
  size_t each = 1 + options.nbest;
  if (options.marginals) each += MostSelected(options.marginal_selection, labels);
  if (options.edge_marginals) each += MostSelected(options.edge_selection, labels * labels);
  if (options.explain) each += Explainer::kReasonsPerPosition * kAnswersInReason;
  return each * length;
}

bool HasSmallResults(const Options& options, size_t labels) {
  return CountAnswers(options, labels, 1) == 1;
}

Tagger::Tagger(std::shared_ptr<const CompiledModel> model, Limits limits, MemoryMeter* meter)
    : model_(std::move(model)), limits_(limits), meter_(meter) {}
Tagger::Tagger(Tagger&&) noexcept = default;
Tagger::~Tagger() = default;

void Tagger::Tag(const Sequence& sequence, const Options& options, Result& result,
                 const std::stop_token& stop) {
  TagEach(std::array{&sequence}, options, {&result, 1}, stop);
}

void Tagger::TagEach(std::span<const Sequence* const> sequences, const Options& options,
                     std::span<Result> results, const std::stop_token& stop) {
  absl::Status status = CheckOptions(options, model_->info(), limits_);
  if (status.ok()) {
    try {
      if (!scorer_)
        scorer_ = std::make_unique<BatchScorer>(model_->extractor(), model_->scorer(),
                                                model_->model().weights, meter_);
      if (!workspace_) workspace_ = std::make_unique<Workspace>(*model_, limits_, *scorer_, meter_);
      status = workspace_->Tag(sequences, options, results, stop);
      if (workspace_->bytes() > kMostScratchBytesKept) workspace_.reset();
      if (status.ok()) return;
    } catch (const std::bad_alloc&) {
      workspace_.reset();
      scorer_.reset();
      status = absl::ResourceExhaustedError("there is not enough memory for this sequence");
    }
  }
  if (sequences.size() == 1 && sequences[0] != nullptr) return results[0].Fail(std::move(status));
  // One at a time, only those that must fail do.
  for (size_t index = 0; index < sequences.size(); ++index) {
    if (sequences[index] != nullptr) Tag(*sequences[index], options, results[index], stop);
  }
}

}  // namespace chaintag
