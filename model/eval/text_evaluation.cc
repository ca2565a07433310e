#include "model/eval/text_evaluation.h"

#include "model/text/alignment.h"

namespace chaintag {

KnownText::KnownText(WordedText worded, const Ragged<std::string_view>& known,
                     std::string_view file, size_t line)
    : text(std::move(worded)), place(fmt::format("{}:{}", file, line)) {
  for (size_t position = 0; position < known.size(); ++position)
    labels.emplace_back(known[position].size() == 1 ? known[position][0] : "");
}

TextEvaluation::TextEvaluation(const std::shared_ptr<const CompiledModel>& model, Options options)
    : tagger_(model),
      options_(std::move(options)),
      takes_characters_(model->info().input.tokenizer == Tokenizer::kCharacters),
      label_ids_(model->info().labels) {
  options_.spans = options_.code_points = false;
}

absl::Status TextEvaluation::Add(KnownText known) {
  constexpr size_t kSample = 2'000;
  waiting_.push_back(std::move(known));
  return typist_ || waiting_.size() == kSample ? Finish() : absl::OkStatus();
}

absl::Status TextEvaluation::Finish() {
  if (!typist_) {
    std::vector<WordedText> sample;
    sample.reserve(waiting_.size());
    for (const KnownText& known : waiting_) sample.push_back(known.text);
    typist_.emplace(sample, takes_characters_);
  }
  for (KnownText& known : waiting_) CHAINTAG_TRY(At(known.place, Score(known)));
  waiting_.clear();
  return absl::OkStatus();
}

absl::Status TextEvaluation::Score(KnownText& known) {
  WordedText& text = known.text;
  if (!text.is_original) typist_->Type(text);
  Sequence sequence;
  sequence.text = text.text;
  tagger_.Tag(sequence, options_, result_);
  CHAINTAG_TRY(result_.status);
  known_.assign(known.labels.size(), Evaluation::kUnknown);
  size_t unknown = 0;
  for (size_t position = 0; position < known_.size(); ++position) {
    if (known.labels[position].empty()) {
      ++unknown;
    } else {
      CHAINTAG_ASSIGN(known_[position], label_ids_.IdOf(known.labels[position]));
    }
  }

  const auto pairs = AlignWords(text.text, text.words, result_);
  words_ += {known_.size(), result_.labels.size(), pairs.size()};
  Agreement labelled{known_.size() - unknown, result_.labels.size(), 0};
  for (const auto& [own, found] : pairs) {
    labelled.predicted -= known_[own] == Evaluation::kUnknown ? 1 : 0;
    labelled.correct += known_[own] == result_.labels[found] ? 1 : 0;
  }
  labelled_words_ += labelled;
  ++sequences_;
  typed_sequences_ += text.is_original ? 0 : 1;
  correct_sequences_ +=
      labelled.correct == labelled.known && labelled.correct == labelled.predicted ? 1 : 0;
  if (unknown == 0) ScoreSpans(text.words);
  return absl::OkStatus();
}

void TextEvaluation::ScoreSpans(const Tokenization& known_words) {
  const LabelSet& names = label_ids_.labels();
  const auto spans_of = [&](std::span<const Label> labels, const Tokenization& words) {
    std::vector<Span> spans;
    names.FindSpans(labels, spans);
    std::vector<std::tuple<uint32_t, uint32_t, std::string_view>> placed;
    for (const Span& span : spans) {
      const TextRange range = RangeOf(span, words);
      placed.emplace_back(range.byte_start, range.byte_end, names.TypeOf(labels[span.start]));
    }
    std::sort(placed.begin(), placed.end());
    return placed;
  };
  const auto known = spans_of(known_, known_words);
  const auto found = spans_of(result_.labels, result_);
  std::remove_const_t<decltype(known)> shared;
  std::set_intersection(known.begin(), known.end(), found.begin(), found.end(),
                        std::back_inserter(shared));
  spans_ += {known.size(), found.size(), shared.size()};
}

}  // namespace chaintag
