#include "model/tagger/tagger.h"

#include <algorithm>
#include <cmath>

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

}  // namespace

absl::Status CheckOptions(const Options& options, const ModelInfo& model, const Limits& limits) {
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
  Pipeline(const CompiledModel& model, const Limits& limits)
      : model_(model), limits_(limits), words_(model.extractor(), model.scorer()) {}

  void Run(std::span<const Sequence* const> sequences, const Options& options,
           std::span<Result> results, const std::stop_token& stop) {
    Workspace* unfinished = nullptr;
    const auto finish = [&] {
      if (unfinished != nullptr) std::exchange(unfinished, nullptr)->Finish(stop);
    };
    for (size_t index = 0; index < sequences.size(); ++index) {
      if (sequences[index] == nullptr) continue;
      std::unique_ptr<Workspace>& next =
          workspaces_[unfinished != nullptr && unfinished == workspaces_[0].get() ? 1 : 0];
      if (!next) next = std::make_unique<Workspace>(model_, limits_, words_);
      const bool goes_on = next->Begin(*sequences[index], options, results[index]);
      finish();
      if (goes_on) (unfinished = next.get())->FindRows();
      if (!next->IsSwollen()) continue;
      finish();
      next.reset();
    }
    finish();
  }

 private:
  const CompiledModel& model_;
  const Limits limits_;
  WordCache words_;
  std::array<std::unique_ptr<Workspace>, 2> workspaces_;
};

Tagger::Tagger(std::shared_ptr<const CompiledModel> model, Limits limits)
    : model_(std::move(model)), limits_(limits) {}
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
      if (!pipeline_) pipeline_ = std::make_unique<Pipeline>(*model_, limits_);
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
