#include "model/tagger/workspace.h"

#include <algorithm>
#include <cmath>

#include "model/features/tokenizer.h"
#include "model/lattice/nbest.h"
#include "model/tagger/answers.h"

namespace chaintag {
namespace {

// The one labelling of nothing is certain.
void AnswerEmpty(const Options& options, Result& result) {
  if (options.confidence) result.log_probability = result.log_partition = 0;
  if (options.score) result.score = 0;
  if (options.coverage) result.coverage = 1;
  if (options.nbest != 0) result.nbest.emplace_back();
}

}  // namespace

absl::Status CheckAnswerCount(const Options& options, size_t labels, size_t length,
                              const Limits& limits) {
  const size_t answers = CountAnswers(options, labels, length);
  if (answers <= limits.answers) return absl::OkStatus();
  return TooLarge(
      "the result would hold {} labels and probabilities, past the limit of {}; ask for fewer "
      "paths, or set a threshold or a top k",
      answers, limits.answers);
}

Workspace::Workspace(const CompiledModel& model, const Limits& limits, WordCache& words,
                     TextSplitter& splitter, MemoryMeter* meter)
    : model_(model),
      labels_(model.info().labels),
      limits_(limits),
      splitter_(splitter),
      cost_(model),
      claim_(meter),
      scorer_(model.extractor(), model.scorer(), model.model().weights, words),
      explainer_(model) {}

bool Workspace::Begin(const Sequence& sequence, const Options& options, Result& result,
                      const std::stop_token& stop) {
  sequence_ = &sequence;
  options_ = &options;
  result_ = &result;
  stop_ = &stop;
  result.Clear();
  if (absl::Status status = MakeKeys(sequence, options, result); !status.ok()) {
    result.Fail(std::move(status));
    return false;
  }
  if (length_ == 0) AnswerEmpty(options, result);
  return length_ != 0;
}

void Workspace::Finish() {
  lattice_ = scorer_.SumRows(sequence_->vectors);
  lattice_.stop = *stop_;
  if (absl::Status status = Answer(*sequence_, *options_, *result_); !status.ok())
    result_->Fail(std::move(status));
}

absl::Status Workspace::MakeKeys(const Sequence& sequence, const Options& options, Result& result) {
  CHAINTAG_ASSIGN(input_, Prepare(sequence, options, result));
  if (options.score) CHAINTAG_TRY(ReadKnownLabels(sequence, length_));
  blank_row_ = Bias(options.bias);
  return length_ == 0 ? absl::OkStatus() : scorer_.MakeKeys(input_, blank_row_);
}

absl::Status Workspace::Answer(const Sequence& sequence, const Options& options, Result& result) {
  if (sequence.text && model_.info().IsSegmenter()) BreakWordsAtSpaces(result.tokens);
  const bool constrained = !sequence.allowed.items.empty();
  const Passes passes(options, constrained);
  if (constrained) {
    CHAINTAG_TRY(Constrain(sequence.allowed, result));
  } else if (passes.posterior) {
    CHAINTAG_TRY(posterior_.Run(lattice_));
  }
  if (passes.best_path) CHAINTAG_TRY(viterbi_.Run(lattice_, result.labels));
  if (options.nbest != 0) {
    CHAINTAG_TRY(FindBestPaths(lattice_, viterbi_, result.labels, LogProbability(result.labels),
                               options.nbest, result.nbest));
  }
  if (options.decoding == Decoding::kPosterior) CHAINTAG_TRY(DecodePosterior(result.labels));
  if (options.spans) labels_.FindSpans(result.labels, result.spans);
  if (options.confidence) AddConfidence(result);
  if (options.score) result.score = LogProbability(known_labels_);
  if (options.marginals)
    SelectMarginals(posterior_, length_, options.marginal_selection, result.marginals);
  if (options.edge_marginals)
    CHAINTAG_TRY(
        SelectEdgeMarginals(lattice_, posterior_, options.edge_selection, result.edge_marginals));
  if (options.explain)
    CHAINTAG_TRY(explainer_.Explain(input_, sequence.vectors, blank_row_, posterior_, result));
  if (options.coverage) {
    CHAINTAG_ASSIGN(result.coverage, explainer_.Coverage(input_));
  }
  return absl::OkStatus();
}

absl::StatusOr<FeatureInput> Workspace::Prepare(const Sequence& sequence, const Options& options,
                                                Result& result) {
  const InputSpec& expected = model_.info().input;
  CHAINTAG_TRY(expected.Check(sequence));
  if (sequence.text) {
    CHAINTAG_TRY(splitter_.SplitWords(*sequence.text, tokens_, result, limits_.positions,
                                      options.code_points, *stop_));
  }
  CHAINTAG_ASSIGN(length_, sequence.CheckedLength(tokens_.size()));
  if (length_ > limits_.positions) return TooManyPositions(limits_.positions);
  if (length_ * labels_.size() > limits_.lattice_cells) {
    return TooLarge(
        "{} positions of {} labels are past the limit of {} lattice cells; split the sequence",
        length_, labels_.size(), limits_.lattice_cells);
  }
  CHAINTAG_TRY(CheckAnswerCount(options, labels_.size(), length_, limits_));
  ClaimScratch(sequence, options);
  if (!sequence.text) return FeatureInput{sequence.columns, &sequence.features, length_};
  if (options.utf16_offsets) LocateInUtf16(*sequence.text, result.tokens, result.utf16_offsets);
  return FeatureInput{{&tokens_, 1}, &sequence.features, length_};
}

void Workspace::ClaimScratch(const Sequence& sequence, const Options& options) {
  SequenceSize size{.positions = length_,
                    .bytes = sequence.text ? sequence.text->size() : 0,
                    .features = sequence.features.items.size(),
                    .is_constrained = !sequence.allowed.items.empty()};
  if (cost_.CountsBytes(options)) {
    for (const Column& column : sequence.columns) {
      for (const std::string_view cell : column) size.bytes += cell.size();
    }
  }
  claim_.Raise(cost_.ScratchBytes(options, size));
}

absl::Status Workspace::ReadKnownLabels(const Sequence& sequence, size_t length) {
  known_labels_.clear();
  for (size_t position = 0; position < length; ++position) {
    if (sequence.labels.empty() || sequence.labels[position].size() != 1) {
      return Invalid(
          "score needs one label at each position. For the probability of a partial labelling, "
          "send it as allowed");
    }
    CHAINTAG_ASSIGN(known_labels_.emplace_back(), labels_.Require(sequence.labels[position][0]));
  }
  return absl::OkStatus();
}

std::span<const float> Workspace::Bias(const LabelBias& requested) {
  const std::span<const float> stored = model_.scorer().blank_row();
  if (requested.empty()) return stored;
  bias_.assign(stored.begin(), stored.end());
  for (const auto& [label, amount] : requested) bias_[*labels_.Find(label)] += amount;
  return bias_;
}

// White space in the text is a word break that the model cannot see.
void Workspace::BreakWordsAtSpaces(std::span<const TextRange> tokens) {
  if (labels_.scheme() == Scheme::kIob1) return;
  for (size_t position = 1; position < tokens.size(); ++position) {
    if (tokens[position - 1].end == tokens[position].start) continue;
    for (Label label = 0; label < labels_.size(); ++label) {
      if (labels_.CanContinue(label)) scorer_.StatesAt(position)[label] = kForbidden;
    }
  }
}

// Leaves the posterior of the constrained lattice.
absl::Status Workspace::Constrain(const Ragged<std::string_view>& allowed, Result& result) {
  CHAINTAG_TRY(posterior_.Run(lattice_));
  const double unconstrained = posterior_.log_partition();
  for (size_t position = 0; position < allowed.size(); ++position) {
    if (allowed[position].empty()) continue;
    float* states = scorer_.StatesAt(position);
    kept_.assign(labels_.size(), kForbidden);
    for (const std::string_view name : allowed[position]) {
      const absl::StatusOr<Label> label = labels_.Require(name);
      if (!label.ok()) return At(fmt::format("allowed at position {}", position), label.status());
      kept_[*label] = states[*label];
    }
    std::copy(kept_.begin(), kept_.end(), states);
  }
  absl::Status status = posterior_.Run(lattice_);
  if (absl::IsFailedPrecondition(status)) {
    return Invalid(
        "no path meets the constraints: the allowed labels cannot follow each other in the {} "
        "scheme",
        NameOf(labels_.scheme()));
  }
  result.constraint_log_probability = std::min(0.0, posterior_.log_partition() - unconstrained);
  return status;
}

// The likeliest labels together may be ill formed. The answer is then the well-formed path whose
// marginals have the largest sum, and so the most labels that are expected to be right.
absl::Status Workspace::DecodePosterior(std::vector<Label>& labels) {
  DecodeByMarginals(posterior_, length_, labels);
  if (!model_.info().scheme_enforced || std::isfinite(posterior_.LogProbability(labels)))
    return absl::OkStatus();
  const size_t cells = length_ * lattice_.stride();
  float* const scores = Scratch(marginal_scores_, cells);
  std::transform(
      lattice_.states, lattice_.states + cells, posterior_.Marginals(0).data(), scores,
      [](float state, float marginal) { return state == kForbidden ? state : marginal; });
  const Lattice by_marginals{.transitions = &model_.SchemeTransitions(),
                             .states = scores,
                             .length = length_,
                             .stop = lattice_.stop};
  return viterbi_.Run(by_marginals, labels);
}

double Workspace::LogProbability(std::span<const Label> path) {
  return std::min(0.0, posterior_.LogProbability(path));
}

void Workspace::AddConfidence(Result& result) {
  result.confidence.resize(length_);
  for (size_t position = 0; position < length_; ++position)
    result.confidence[position] = posterior_.Marginals(position)[result.labels[position]];
  result.log_probability = LogProbability(result.labels);
  result.log_partition = posterior_.log_partition();
  for (Span& span : result.spans)
    span.confidence =
        SpanProbability(labels_, posterior_, length_, span, result.labels[span.start]);
}

}  // namespace chaintag
