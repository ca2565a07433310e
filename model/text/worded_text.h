#pragma once

#include <span>
#include <string>

#include "model/core/tokenization.h"
#include "model/corpus/record.h"

namespace chaintag {

// A labelled sequence as raw text, and where its words lie in that, in bytes.
struct WordedText {
  std::string text;
  Tokenization words;
  bool is_original = false;  // Otherwise the data did not say, and each token has a space after it.

  size_t size() const { return words.tokens.size(); }
  std::string_view WordAt(size_t position) const { return words.WordAt(text, position); }
};

// For a record with tokens.
WordedText WordedTextOf(const Record& record);

// One after another, as they would stand in a paragraph.
WordedText Concatenate(std::span<const WordedText> texts);

}  // namespace chaintag
