#include "model/corpus/json_splitter.h"

#include <re2/re2.h>

namespace chaintag {

JsonSplitter::JsonSplitter(std::string_view start) {
  // spaCy 2's training data, and what annotators for spaCy write.
  static const RE2 kParagraphs(R"("paragraphs"\s*:\s*\[\s*\{)");
  static const RE2 kAnnotations(
      R"(^\s*\{\s*("classes"\s*:[^:]*)?"annotations"\s*:\s*\[\s*(null,\s*)*\[)");
  if (RE2::PartialMatch({start.data(), start.size()}, kParagraphs)) key_ = "sentences";
  if (RE2::PartialMatch({start.data(), start.size()}, kAnnotations)) key_ = "annotations";
}

void JsonSplitter::Open(char bracket) {
  const bool starts_sequence =
      list_depth_ != 0 ? depth_ == list_depth_ : key_.empty() && depth_ == 0 && bracket == '{';
  ++depth_;
  if (!sequence_.empty()) return;
  if (starts_sequence) {
    sequence_ = bracket;
    sequence_depth_ = depth_;
    sequence_line_ = line_;
  } else if (bracket == '[' && (key_.empty() ? depth_ == 1 : last_string_ == key_)) {
    list_depth_ = depth_;
  }
}

absl::Status JsonSplitter::Feed(std::string_view text, bool is_last,
                                absl::FunctionRef<void(std::string_view, size_t)> use) {
  for (const char byte : text) {
    if (!sequence_.empty()) sequence_ += byte;
    if (byte == '\n' && in_string_)
      return Invalid("not valid JSON: a string is not closed on its line");
    if (in_string_) {
      in_string_ = is_escaped_ || byte != '"';
      is_escaped_ = !is_escaped_ && byte == '\\';
      if (in_string_ && sequence_.empty() && last_string_.size() <= key_.size())
        last_string_ += byte;
    } else if (byte == '\n') {
      ++line_;
    } else if (byte == '"') {
      if (sequence_.empty() && depth_ == list_depth_)
        return Invalid("expected an object for each sequence, but found a string");
      in_string_ = true;
      last_string_.clear();
    } else if (byte == '[' || byte == '{') {
      Open(byte);
    } else if (byte == ']' || byte == '}') {
      if (depth_ == 0) return Invalid("not valid JSON: {} closes nothing", byte);
      if (!sequence_.empty() && depth_ == sequence_depth_) {
        use(sequence_, sequence_line_);
        sequence_.clear();
      }
      if (depth_-- == list_depth_) list_depth_ = 0;
    } else if (depth_ == 0 && byte != ' ' && byte != '\t' && byte != ',') {
      return Invalid("not valid JSON: expected an object or a list");
    }
  }
  if (!is_last || depth_ == 0) return absl::OkStatus();
  if (!sequence_.empty()) line_ = sequence_line_;
  return Invalid("not valid JSON: it ends before its brackets are closed");
}

}  // namespace chaintag
