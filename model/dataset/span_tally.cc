#include "model/dataset/span_tally.h"

#include "model/text/span_labels.h"

namespace chaintag {

AnnotatedText::AnnotatedText(const Record& record, std::string file_name)
    : text(record.sequence.text.value_or("")),
      labels(record.spans.value_or(CharacterSpans())),
      weight(record.sequence.weight),
      file(std::move(file_name)),
      line(record.line) {
  for (CharacterSpan& span : labels.spans) span.type = types.Keep(span.type);
}

bool AreLabelledWords(std::span<const AnnotatedText> texts) {
  // A few slips in thousands of elements do not change what the file is.
  size_t words = 0;
  size_t others = 0;
  for (const AnnotatedText& annotated : texts) {
    if (!annotated.labels.are_elements) return false;
    const std::string_view text = annotated.text;
    size_t done = 0;
    for (const auto& [start, end, type] : annotated.labels.spans) {
      const bool is_word = !text.substr(start, end - start).contains(' ') &&
                           text.substr(done, start - done) == (done == 0 ? "" : " ");
      ++(is_word ? words : others);
      done = end;
    }
    others += done != text.size() ? 1 : 0;
  }
  return words > 100 * others;
}

absl::StatusOr<WordedText> SpanTally::Label(const AnnotatedText& annotated, TextSplitter& splitter,
                                            const Marking& marking, Sequence& tokens) {
  WordedText text{.text = annotated.text, .words = {}, .is_original = true};
  Column words;
  CHAINTAG_TRY(splitter.SplitWords(text.text, words, text.words));
  const std::vector<CharacterSpan>& spans = annotated.labels.spans;
  const std::vector<CharacterSpan> misfits = FindMisfits(text.words, spans);
  if (misfits_ == 0 && !misfits.empty()) {
    const auto [start, end, type] = misfits[0];
    first_misfit_ = fmt::format("{} at {}:{}", Quoted(text.text.substr(start, end - start)),
                                annotated.file, annotated.line);
  }
  spans_ += spans.size();
  misfits_ += misfits.size();
  trimmed_ += annotated.labels.trimmed;
  overlapped_ += annotated.labels.overlapped;
  texts_in_utf16_ += annotated.labels.in_utf16 ? 1 : 0;
  LabelSpans(spans, marking, text, tokens);
  tokens.weight = annotated.weight;
  return text;
}

void SpanTally::Add(const SpanTally& later) {
  if (misfits_ == 0) first_misfit_ = later.first_misfit_;
  spans_ += later.spans_;
  misfits_ += later.misfits_;
  trimmed_ += later.trimmed_;
  overlapped_ += later.overlapped_;
  texts_in_utf16_ += later.texts_in_utf16_;
}

void SpanTally::Report(const Log& log) const {
  if (texts_in_utf16_ != 0) {
    log.Info(
        "the offsets of {} are read as UTF-16 units, which fit the words better than code points",
        Counted(texts_in_utf16_, "text"));
  }
  if (overlapped_ != 0) log.Info("{} left out for longer ones", Counted(overlapped_, "span"));
  if (trimmed_ != 0) log.Info("white space at an end is left out of {}", Counted(trimmed_, "span"));
  if (misfits_ != 0) {
    log.Warn(
        "{} of {} cannot be found in raw text, since an end is inside a token; the first is {}. "
        "Such a token is cut there, so that the span keeps its own characters",
        misfits_, Counted(spans_, "span"), first_misfit_);
  }
}

}  // namespace chaintag
