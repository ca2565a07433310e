#include "model/tagger/workspace.h"

#include <algorithm>

#include "model/features/tokenizer.h"
#include "model/tagger/sentences.h"

namespace chaintag {
namespace {

// With many labels, fewer places fill the cache.
constexpr size_t kScoresInBatch = size_t{16} << 10;

// The one labelling of nothing is certain.
void AnswerEmpty(const Options& options, Result& result) {
  if (options.confidence) result.log_probability = result.log_partition = 0;
  if (options.score) result.score = 0;
  if (options.coverage) result.coverage = 1;
  if (options.nbest != 0) result.nbest.emplace_back();
}

absl::Status CheckAnswerCount(const Options& options, size_t labels, size_t length,
                              const Limits& limits) {
  const size_t answers = CountAnswers(options, labels, length);
  if (answers <= limits.answers) return absl::OkStatus();
  return TooLarge(
      "the result would hold {} labels and probabilities, past the limit of {}; ask for fewer "
      "paths, or set a threshold or a top k",
      answers, limits.answers);
}

absl::Status CheckScores(const Sequence& sequence, const ModelInfo& model, size_t length) {
  const size_t labels = model.labels.size();
  if (sequence.score_width != 0 && sequence.score_width != labels)
    return Invalid("a position has {}, but the model has {}",
                   Counted(sequence.score_width, "score"), Counted(labels, "label"));
  if (length == 0 && sequence.scores.size() >= labels)
    return Invalid("the model expects {} beside the scores", model.input.Describe());
  if (sequence.scores.size() != length * labels)
    return Invalid("{}, but {} of {} need {}", Counted(sequence.scores.size(), "score"),
                   Counted(length, "position"), Counted(labels, "label"), length * labels);
  if (std::ranges::count_if(sequence.scores, [](float score) { return !(score <= kMaxWeight); }) !=
      0)
    return Invalid("each score must be a number no greater than {:g}", kMaxWeight);
  return absl::OkStatus();
}

}  // namespace

Workspace::Workspace(const CompiledModel& model, const Limits& limits, BatchScorer& scorer,
                     MemoryMeter* meter)
    : model_(model),
      info_(model.info()),
      limits_(limits),
      cost_(model),
      places_in_batch_(std::min(kPlacesInBatch, kScoresInBatch / model.scorer().stride())),
      scorer_(scorer),
      claim_(meter),
      splitter_(model.splitting(), meter),
      scratch_(model.scorer().layout(), meter),
      answerer_(info_, model.scorer()),
      explainer_(model),
      batch_(model.extractor().margin()) {}

absl::Status Workspace::Tag(std::span<const Sequence* const> sequences, const Options& options,
                            std::span<Result> results, const std::stop_token& stop) {
  if (!options.sentences) return TagWhole(sequences, options, results, stop);
  for (size_t index = 0; index < sequences.size(); ++index) {
    if (sequences[index] != nullptr)
      CHAINTAG_TRY(TagSentences(*sequences[index], options, results[index], stop));
  }
  return absl::OkStatus();
}

absl::Status Workspace::TagWhole(std::span<const Sequence* const> sequences, const Options& options,
                                 std::span<Result> results, const std::stop_token& stop) {
  for (size_t index = 0; index < sequences.size(); ++index) {
    if (sequences[index] == nullptr) continue;
    Result& result = results[index];
    result.Clear();
    const absl::StatusOr<size_t> length = Prepare(*sequences[index], options, result, stop);
    if (!length.ok()) {
      result.Fail(length.status());
    } else if (*length == 0) {
      AnswerEmpty(options, result);
    } else {
      if (batch_.layout.places + *length > places_in_batch_)
        CHAINTAG_TRY(FinishBatch(options, stop));
      AddToBatch(*sequences[index], *length, options, result);
    }
  }
  return FinishBatch(options, stop);
}

// Each sentence gets the answers that it would get if it were sent alone.
absl::Status Workspace::TagSentences(const Sequence& document, Options options, Result& result,
                                     const std::stop_token& stop) {
  if (!document.text || document.Width() != 0 || !document.allowed.empty() ||
      !document.scores.empty())
    return Invalid(
        "sentences are found in raw text, with no tokens, scores or allowed labels beside it");
  CHAINTAG_TRY(info_.input.Check(document));
  std::vector<TextRange> ranges;
  CHAINTAG_TRY(splitter_.SplitSentences(*document.text, ranges, limits_.positions,
                                        options.code_points, stop));
  if (std::optional<PhraseFinder> finder = FinderFor(options))
    finder->KeepWhole(*document.text, ranges);
  const bool in_utf16 = std::exchange(options.utf16_offsets, false);
  result.Clear();
  if (options.confidence) result.log_probability = result.log_partition = 0;
  Sequence sentence;
  Result answers;
  MemoryClaim claim(claim_.meter());
  for (const TextRange& range : ranges) {
    if (stop.stop_requested()) return StoppedError();
    sentence.text = Slice(*document.text, range);
    CHAINTAG_TRY(TagWhole(std::array{&std::as_const(sentence)}, options, {&answers, 1}, stop));
    CHAINTAG_TRY(answers.status);
    claim.Raise(cost_.ResultBytes(options, result.labels.size() + answers.labels.size()));
    AppendSentence(range, answers, result);
    CHAINTAG_TRY(CheckAnswerCount(options, info_.labels.size(), result.labels.size(), limits_));
  }
  if (in_utf16) LocateInUtf16(*document.text, result.tokens, result.utf16_offsets);
  return absl::OkStatus();
}

absl::StatusOr<size_t> Workspace::Prepare(const Sequence& sequence, const Options& options,
                                          Result& result, const std::stop_token& stop) {
  CHAINTAG_TRY(info_.input.Check(sequence));
  if (sequence.text) {
    CHAINTAG_TRY(splitter_.SplitWords(*sequence.text, tokens_, result, limits_.positions,
                                      options.code_points, stop));
  }
  FindPhrases(sequence, options, result);
  CHAINTAG_ASSIGN(size_t length, sequence.CheckedLength(tokens_.size()));
  const size_t labels = info_.labels.size();
  if (!sequence.scores.empty()) {
    // A model of transitions alone has no other input.
    if (length == 0 && info_.input.columns == 0 && info_.input.dimension == 0)
      length = sequence.scores.size() / labels;
    CHAINTAG_TRY(CheckScores(sequence, info_, length));
  }
  if (length > limits_.positions) return TooManyPositions(limits_.positions);
  if (length * labels > limits_.lattice_cells) {
    return TooLarge(
        "{} positions of {} labels are past the limit of {} lattice cells; split the sequence",
        length, labels, limits_.lattice_cells);
  }
  CHAINTAG_TRY(CheckAnswerCount(options, labels, length, limits_));
  return length;
}

std::optional<PhraseFinder> Workspace::FinderFor(const Options& options) const {
  static const Phrases kNone;
  const Phrases& stored = options.stored_phrases ? model_.phrases() : kNone;
  if (options.phrases.empty() && stored.empty()) return std::nullopt;
  return PhraseFinder(info_, {&options.phrases, &stored});
}

void Workspace::FindPhrases(const Sequence& sequence, const Options& options, Result& result) {
  phrases_.clear();
  std::optional<PhraseFinder> finder = FinderFor(options);
  if (!finder) return;
  if (!sequence.text) {
    if (sequence.Width() != 0) phrases_ = finder->FindInTokens(sequence.columns[0]);
    return;
  }
  bool has_changed = false;
  phrases_ = finder->FindInText(*sequence.text, options.code_points, result, has_changed);
  if (!has_changed) return;
  tokens_.resize(result.tokens.size());
  for (size_t position = 0; position < tokens_.size(); ++position)
    tokens_[position] = result.WordAt(*sequence.text, position);
}

void Workspace::AddToBatch(const Sequence& sequence, size_t length, const Options& options,
                           Result& result) {
  std::span<const Column> columns = sequence.columns;
  if (sequence.text) {
    if (batch_tokens_.size() <= questions_.size()) batch_tokens_.resize(questions_.size() + 1);
    Column& tokens = batch_tokens_[questions_.size()];
    tokens.swap(tokens_);
    columns = {&tokens, 1};
  }
  batch_.Add({columns, &sequence.features, sequence.vectors}, length);
  questions_.push_back({&sequence, &result, std::move(phrases_)});
  batch_size_.positions = batch_.layout.places;
  batch_size_.features += sequence.features.items.size();
  batch_size_.is_constrained |= !sequence.allowed.items.empty();
  if (!cost_.CountsBytes(options)) return;
  for (const Column& column : columns) {
    for (const std::string_view cell : column) batch_size_.bytes += cell.size();
  }
}

absl::Status Workspace::FinishBatch(const Options& options, const std::stop_token& stop) {
  if (questions_.empty()) return absl::OkStatus();
  claim_.Raise(cost_.ScratchBytes(options, std::exchange(batch_size_, {})));
  const std::span<const float> bias = Bias(options.bias);
  absl::Status status = scorer_.Score(batch_, bias, scratch_);
  if (status.ok()) answerer_.Answer(questions_, options, scratch_.scores, stop);
  for (size_t index = 0; status.ok() && index < questions_.size(); ++index) {
    const auto& [sequence, result, phrases] = questions_[index];
    if (!result->status.ok()) continue;
    if (options.utf16_offsets && sequence->text)
      LocateInUtf16(*sequence->text, result->tokens, result->utf16_offsets);
    if (options.explain) explainer_.Explain(batch_.inputs[index], bias, *result);
    if (options.coverage)
      result->coverage = explainer_.Coverage(batch_.inputs[index], result->labels.size());
  }
  batch_.Clear();
  questions_.clear();
  return status;
}

std::span<const float> Workspace::Bias(const LabelBias& requested) {
  const std::span<const float> stored = model_.scorer().bias();
  if (requested.empty()) return stored;
  bias_.assign(stored.begin(), stored.end());
  for (const auto& [label, amount] : requested) bias_[*info_.labels.Find(label)] += amount;
  return bias_;
}

}  // namespace chaintag
