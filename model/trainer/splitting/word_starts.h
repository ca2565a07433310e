#pragma once

#include <vector>

#include "model/text/worded_text.h"

namespace chaintag {

// What starts at each byte of a text whose words are known. The text must outlive it.
class WordStarts {
 public:
  enum Kind : uint8_t { kNone, kPlain, kTied, kExpanded };

  explicit WordStarts(const WordedText& text)
      : text_(text.text.data()), kinds_(text.text.size() + 1) {
    const std::vector<TextRange>& ranges = text.words.tokens;
    for (const TextRange& range : ranges) kinds_[range.byte_start] = kPlain;
    for (const Span& token : text.words.multiword_tokens) {
      for (size_t position = token.start + 1; position < token.end; ++position) {
        const size_t start = ranges[position].byte_start;
        kinds_[start] = start == ranges[token.start].byte_start ? kExpanded : kTied;
      }
    }
  }

  // Both take a part of the text.
  Kind At(std::string_view part) const { return kinds_[part.data() - text_]; }
  bool Cuts(std::string_view part) const {
    const Kind* const first = &kinds_[part.data() - text_];
    return std::any_of(first + 1, first + part.size(), [](Kind kind) { return kind != kNone; });
  }

 private:
  const char* text_;
  std::vector<Kind> kinds_;
};

}  // namespace chaintag
