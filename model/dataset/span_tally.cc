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

absl::StatusOr<WordedText> SpanTally::Label(const AnnotatedText& annotated, TextSplitter& splitter,
                                            Scheme scheme, Sequence& tokens) {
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
  texts_in_utf16_ += annotated.labels.in_utf16 ? 1 : 0;
  LabelSpans(spans, scheme, text, tokens);
  tokens.weight = annotated.weight;
  return text;
}

void SpanTally::Add(const SpanTally& later) {
  if (misfits_ == 0) first_misfit_ = later.first_misfit_;
  spans_ += later.spans_;
  misfits_ += later.misfits_;
  trimmed_ += later.trimmed_;
  texts_in_utf16_ += later.texts_in_utf16_;
}

void SpanTally::Report(const Log& log) const {
  if (texts_in_utf16_ != 0) {
    log.Info(
        "the offsets of {} are read as UTF-16 units, which fit the words better than code points",
        Counted(texts_in_utf16_, "text"));
  }
  if (trimmed_ != 0) log.Info("white space at an end is left out of {}", Counted(trimmed_, "span"));
  if (misfits_ != 0) {
    log.Warn(
        "{} of {} cannot be found in raw text, since an end is inside a token; the first is {}. "
        "Such a token is cut there, so that the span keeps its own characters",
        misfits_, Counted(spans_, "span"), first_misfit_);
  }
}

}  // namespace chaintag
