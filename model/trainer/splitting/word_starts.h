#pragma once

#include <vector>

#include "model/text/passages.h"
#include "model/text/worded_text.h"

namespace chaintag {

// What starts at each byte of a text whose words are known. The text must outlive it.
class WordStarts {
 public:
  explicit WordStarts(const WordedText& text)
      : text_(text.text.data()), kinds_(text.text.size() + 1) {
    const std::vector<TextRange>& ranges = text.words.tokens;
    for (const TextRange& range : ranges) kinds_[range.byte_start] = WordStart::kPlain;
    for (const Span& token : text.words.multiword_tokens) {
      for (size_t position = token.start + 1; position < token.end; ++position) {
        const size_t start = ranges[position].byte_start;
        kinds_[start] =
            start == ranges[token.start].byte_start ? WordStart::kExpanded : WordStart::kTied;
      }
    }
  }

  // Both take a part of the text.
  WordStart At(std::string_view part) const { return kinds_[part.data() - text_]; }
  bool Cuts(std::string_view part) const {
    const WordStart* const first = &kinds_[part.data() - text_];
    return std::any_of(first + 1, first + part.size(),
                       [](WordStart kind) { return kind != WordStart::kNone; });
  }

 private:
  const char* text_;
  std::vector<WordStart> kinds_;
};

}  // namespace chaintag
