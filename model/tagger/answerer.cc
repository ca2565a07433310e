#include "model/tagger/answerer.h"

#include <algorithm>
#include <cmath>

#include "model/lattice/nbest.h"
#include "model/tagger/answers.h"
#include "model/tagger/phrase_marks.h"

namespace chaintag {

Passes::Passes(const Options& options, bool is_constrained)
    : posterior(is_constrained || options.decoding == Decoding::kPosterior || options.confidence ||
                options.marginals || options.edge_marginals || options.score || options.explain ||
                options.nbest != 0),
      best_path(options.decoding == Decoding::kViterbi || options.nbest != 0),
      named_features(options.explain || options.coverage) {}

void Answerer::Answer(std::span<const Question> questions, const Options& options,
                      BatchScores& scores, const std::stop_token& stop) {
  for (size_t index = 0; const Question& question : questions) {
    lattice_ = scores.lattices[index++];
    lattice_.stop = stop;
    states_ = scores.MutableStates(lattice_);
    absl::Status status = AnswerOne(question, options);
    if (absl::IsFailedPrecondition(status) &&
        (!question.phrases.empty() || !question.sequence->scores.empty()))
      status = Invalid("no path is left by the phrases and scores");
    if (!status.ok()) question.result->Fail(std::move(status));
  }
}

// What is far below any weight stands for minus infinity, as a network's mask does.
void Answerer::AddScores(std::span<const float> scores) {
  const size_t labels = labels_.size();
  for (size_t position = 0; position < scores.size() / labels; ++position) {
    float* const states = StatesAt(position);
    for (Label label = 0; const float score : scores.subspan(position * labels, labels))
      states[label++] += score < -kMaxWeight ? kForbidden : score;
  }
}

absl::Status Answerer::AnswerOne(const Question& question, const Options& options) {
  const Sequence& sequence = *question.sequence;
  Result& result = *question.result;
  AddScores(sequence.scores);
  CHAINTAG_TRY(MarkPhrases(question.phrases, model_, lattice_.length, scorer_.stride(), states_));
  if (options.score) CHAINTAG_TRY(ReadKnownLabels(sequence));
  if (sequence.text && model_.IsSegmenter()) BreakWordsAtSpaces(result.tokens);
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
    SelectMarginals(posterior_, lattice_.length, options.marginal_selection, result.marginals);
  if (options.edge_marginals)
    CHAINTAG_TRY(
        SelectEdgeMarginals(lattice_, posterior_, options.edge_selection, result.edge_marginals));
  if (options.explain) FindRunnersUp(posterior_, result);
  return absl::OkStatus();
}

absl::Status Answerer::ReadKnownLabels(const Sequence& sequence) {
  known_labels_.clear();
  for (size_t position = 0; position < lattice_.length; ++position) {
    if (sequence.labels.empty() || sequence.labels[position].size() != 1) {
      return Invalid(
          "score needs one label at each position. For the probability of a partial labelling, "
          "send it as allowed");
    }
    CHAINTAG_ASSIGN(known_labels_.emplace_back(), labels_.Require(sequence.labels[position][0]));
  }
  return absl::OkStatus();
}

// White space in the text is a word break that the model cannot see.
void Answerer::BreakWordsAtSpaces(std::span<const TextRange> tokens) {
  if (labels_.scheme() == Scheme::kIob1) return;
  for (size_t position = 1; position < tokens.size(); ++position) {
    if (tokens[position - 1].end == tokens[position].start) continue;
    for (Label label = 0; label < labels_.size(); ++label) {
      if (labels_.CanContinue(label)) StatesAt(position)[label] = kForbidden;
    }
  }
}

// Leaves the posterior of the constrained lattice.
absl::Status Answerer::Constrain(const Ragged<std::string_view>& allowed, Result& result) {
  CHAINTAG_TRY(posterior_.Run(lattice_));
  const double unconstrained = posterior_.log_partition();
  for (size_t position = 0; position < allowed.size(); ++position) {
    if (allowed[position].empty()) continue;
    float* states = StatesAt(position);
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
absl::Status Answerer::DecodePosterior(std::vector<Label>& labels) {
  DecodeByMarginals(posterior_, lattice_.length, labels);
  if (!model_.scheme_enforced || std::isfinite(posterior_.LogProbability(labels)))
    return absl::OkStatus();
  const size_t size = lattice_.length * lattice_.stride();
  float* const scores = Scratch(marginal_scores_, size);
  std::transform(
      lattice_.states, lattice_.states + size, posterior_.Marginals(0).data(), scores,
      [](float state, float marginal) { return state == kForbidden ? state : marginal; });
  const Lattice by_marginals{.transitions = &scorer_.scheme(),
                             .states = scores,
                             .length = lattice_.length,
                             .stop = lattice_.stop};
  return viterbi_.Run(by_marginals, labels);
}

double Answerer::LogProbability(std::span<const Label> path) {
  return std::min(0.0, posterior_.LogProbability(path));
}

void Answerer::AddConfidence(Result& result) {
  result.confidence.resize(lattice_.length);
  for (size_t position = 0; position < lattice_.length; ++position)
    result.confidence[position] = posterior_.Marginals(position)[result.labels[position]];
  result.log_probability = LogProbability(result.labels);
  result.log_partition = posterior_.log_partition();
  for (Span& span : result.spans)
    span.confidence =
        SpanProbability(labels_, posterior_, lattice_.length, span, result.labels[span.start]);
}

}  // namespace chaintag
