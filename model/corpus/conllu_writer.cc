#include "model/corpus/conllu_writer.h"

#include <fmt/format.h>

#include "model/corpus/conllu_fields.h"

namespace chaintag {
namespace {

// A tab or a line break would end the field.
void AppendOnOneLine(std::string_view text, std::string& out) {
  size_t copied = 0;
  for (size_t index = 0; index < text.size();) {
    const size_t start = index;
    if (!IsControlSpace(NextCodePoint(text, index))) continue;
    out.append(text, copied, start - copied) += ' ';
    copied = index;
  }
  out.append(text, copied);
}

void AppendNumber(size_t number, std::string& out) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

}  // namespace

void ConlluWriter::Append(const Record& record, const Result& result, const ModelInfo& model,
                          std::string& out) {
  if (!result.status.ok()) out += fmt::format("# untagged_line = {}\n", record.line);
  if (result.labels.empty()) return;
  result_ = &result;
  model_ = &model;
  next_multiword_ = 0;
  if (record.sequence.text) {
    text_ = *record.sequence.text;
    words_ = &result;
  } else {
    joined_text_.clear();
    joined_words_.Clear();
    for (const std::string_view token : record.sequence.columns[0]) {
      if (!joined_text_.empty() && !model.IsSegmenter()) joined_text_ += ' ';
      const auto start = static_cast<uint32_t>(joined_text_.size());
      joined_text_ += TrimSpace(token).empty() ? "_" : token;
      joined_words_.tokens.push_back(
          {.byte_start = start, .byte_end = static_cast<uint32_t>(joined_text_.size())});
    }
    text_ = joined_text_;
    words_ = &joined_words_;
  }

  const Span whole{0, static_cast<uint32_t>(result.labels.size())};
  const bool is_paragraph = !result.sentences.empty();
  if (is_paragraph) out += "# newpar\n";
  for (size_t number = 0;
       const Span& sentence : is_paragraph ? std::span(result.sentences) : std::span(&whole, 1)) {
    AppendNumber(record.line, out += "# sent_id = ");
    if (is_paragraph) AppendNumber(++number, out += '-');
    AppendOnOneLine(Slice(text_, RangeOf(sentence, *words_)), out += "\n# text = ");
    AppendSentence(sentence, out += '\n');
  }
}

bool ConlluWriter::Touches(Span span) const {
  const std::vector<TextRange>& tokens = words_->tokens;
  return span.end < tokens.size() && tokens[span.end - 1].byte_end == tokens[span.end].byte_start;
}

void ConlluWriter::AppendSentence(Span sentence, std::string& out) {
  const std::vector<Label>& labels = result_->labels;
  const std::vector<Span>& multiwords = words_->multiword_tokens;
  const bool is_segmenter = model_->IsSegmenter();
  uint32_t token_end = 0;
  size_t id = 1;
  for (Span word{.end = sentence.start}; word.end < sentence.end; ++id) {
    word.start = word.end++;
    while (is_segmenter && word.end < sentence.end &&
           model_->labels.Continues(labels[word.end - 1], labels[word.end]))
      ++word.end;
    if (next_multiword_ < multiwords.size() && multiwords[next_multiword_].start == word.start) {
      const Span token = multiwords[next_multiword_++];
      token_end = token.end;
      AppendNumber(id, out);
      AppendNumber(id + token.end - token.start - 1, out += '-');
      AppendOnOneLine(Slice(text_, RangeOf(token, *words_)), out += '\t');
      out.append("\t_\t_\t_\t_\t_\t_\t_\t").append(Touches(token) ? "SpaceAfter=No\n" : "_\n");
    }
    AppendWord(word, id, word.start >= token_end, out);
  }
  out += '\n';
}

void ConlluWriter::AppendWord(Span word, size_t id, bool is_whole_token, std::string& out) {
  // The format wants a tree, so the first word is the head of the rest.
  std::array<std::string_view, kConlluFieldCount> cells{
      "", "", "_", "_", "_", "_", id == 1 ? "0" : "1", id == 1 ? "root" : "dep", "_", "_"};
  const bool is_segmenter = model_->IsSegmenter();
  if (!is_segmenter) SpreadLabel(model_->labels[result_->labels[word.start]], label_fields_, cells);
  misc_ = cells[kMisc] == "_" ? "" : cells[kMisc];
  if (!result_->confidence.empty() && !is_segmenter) {
    misc_.append(misc_.empty() ? "" : "|")
        .append("Confidence=")
        .append(ConfidenceText(result_->confidence[word.start]).data(), kConfidenceSize);
  }
  if (is_whole_token && Touches(word))
    misc_.append(misc_.empty() ? "" : "|").append("SpaceAfter=No");
  if (!misc_.empty()) cells[kMisc] = misc_;

  AppendNumber(id, out);
  AppendOnOneLine(
      is_segmenter ? Slice(text_, RangeOf(word, *words_)) : words_->WordAt(text_, word.start),
      out += '\t');
  for (size_t field = kLemma; field < cells.size(); ++field) (out += '\t') += cells[field];
  out += '\n';
}

}  // namespace chaintag
