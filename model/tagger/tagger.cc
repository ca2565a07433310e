#include "model/tagger/tagger.h"

#include <algorithm>
#include <cmath>

#include "model/features/tokenizer.h"
#include "model/tagger/sentences.h"
#include "model/tagger/workspace.h"

namespace chaintag {
namespace {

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
  return absl::OkStatus();
}

size_t CountAnswers(const Options& options, size_t labels, size_t length) {
  // A reason's name is as large as several numbers.
  constexpr size_t kAnswersInReason = 4;
  size_t each = 1 + options.nbest;
  if (options.marginals) each += MostSelected(options.marginal_selection, labels);
  if (options.edge_marginals) each += MostSelected(options.edge_selection, labels * labels);
  if (options.explain) each += Explainer::kReasonsPerPosition * kAnswersInReason;
  return each * length;
}

// Has two sequences under way, so that each has its steps taken while the other waits for memory.
class Tagger::Pipeline {
 public:
  Pipeline(const CompiledModel& model, const Limits& limits, MemoryMeter* meter)
      : model_(model),
        limits_(limits),
        meter_(meter),
        words_(model.extractor(), model.scorer(), meter) {}

  void Run(std::span<const Sequence* const> sequences, const Options& options,
           std::span<Result> results, const std::stop_token& stop) {
    if (!options.sentences) return RunEach(sequences, options, results, stop);
    for (size_t index = 0; index < sequences.size(); ++index) {
      if (sequences[index] == nullptr) continue;
      if (absl::Status status = RunSentences(*sequences[index], options, results[index], stop);
          !status.ok())
        results[index].Fail(std::move(status));
      DropSplitterAfter(*sequences[index]);
    }
  }

 private:
  void RunEach(std::span<const Sequence* const> sequences, const Options& options,
               std::span<Result> results, const std::stop_token& stop) {
    Workspace* unfinished = nullptr;
    const auto finish = [&] {
      if (unfinished != nullptr) std::exchange(unfinished, nullptr)->Finish();
    };
    for (size_t index = 0; index < sequences.size(); ++index) {
      if (sequences[index] == nullptr) continue;
      std::unique_ptr<Workspace>& next =
          workspaces_[unfinished != nullptr && unfinished == workspaces_[0].get() ? 1 : 0];
      if (!next) next = std::make_unique<Workspace>(model_, limits_, words_, splitter_, meter_);
      const bool goes_on = next->Begin(*sequences[index], options, results[index], stop);
      DropSplitterAfter(*sequences[index]);
      finish();
      if (goes_on) (unfinished = next.get())->FindRows();
      if (!next->IsSwollen()) continue;
      finish();
      next.reset();
    }
    finish();
  }

  // Each sentence gets the answers that it would get if it were sent alone.
  absl::Status RunSentences(const Sequence& document, Options options, Result& result,
                            const std::stop_token& stop) {
    if (!document.text || document.Width() != 0 || !document.allowed.empty())
      return Invalid("sentences are found in raw text, with no tokens or allowed labels beside it");
    CHAINTAG_TRY(model_.info().input.Check(document));
    std::vector<TextRange> places;
    CHAINTAG_TRY(splitter_.SplitSentences(*document.text, places, limits_.positions,
                                          options.code_points, stop));
    const bool in_utf16 = std::exchange(options.utf16_offsets, false);
    result.Clear();
    if (options.confidence) result.log_probability = result.log_partition = 0;
    Sequence sentence;
    Result answers;
    const CostModel cost(model_);
    MemoryClaim claim(meter_);
    for (const TextRange& place : places) {
      if (stop.stop_requested()) return StoppedError();
      sentence.text = Slice(*document.text, place);
      RunEach(std::array{&std::as_const(sentence)}, options, {&answers, 1}, stop);
      CHAINTAG_TRY(answers.status);
      claim.Raise(cost.ResultBytes(options, result.labels.size() + answers.labels.size()));
      AppendSentence(place, answers, result);
      CHAINTAG_TRY(
          CheckAnswerCount(options, model_.info().labels.size(), result.labels.size(), limits_));
    }
    if (in_utf16) LocateInUtf16(*document.text, result.tokens, result.utf16_offsets);
    return absl::OkStatus();
  }

  void DropSplitterAfter(const Sequence& sequence) {
    constexpr size_t kMostBytesKept = size_t{128} << 10;
    if (sequence.text && sequence.text->size() > kMostBytesKept) splitter_.FreeScratch();
  }

  const CompiledModel& model_;
  const Limits limits_;
  MemoryMeter* const meter_;
  WordCache words_;
  TextSplitter splitter_{model_.splitting(), meter_};
  std::array<std::unique_ptr<Workspace>, 2> workspaces_;
};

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
      if (!pipeline_) pipeline_ = std::make_unique<Pipeline>(*model_, limits_, meter_);
      return pipeline_->Run(sequences, options, results, stop);
    } catch (const std::bad_alloc&) {
      pipeline_.reset();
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
