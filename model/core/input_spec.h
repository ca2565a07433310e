#pragma once

#include <string>

#include "model/core/names.h"
#include "model/core/sequence.h"

namespace chaintag {

// How raw text is split into tokens.
enum class Tokenizer { kNone, kCharacters, kWhitespace, kWords, kLearned, kRegex };

template <>
struct EnumNames<Tokenizer> {
  static constexpr std::array kNames{"none",  "characters", "whitespace",
                                     "words", "learned",    "regex"};
};

// A tokeniser that the user names.
struct NamedTokenizer {
  Tokenizer kind = Tokenizer::kNone;
  std::string regex = {};
};

// The parts that a model's sequences have, no more and no fewer.
struct InputSpec {
  size_t columns = 0;  // The tokens count as one.
  bool named_features = false;
  size_t dimension = 0;
  Tokenizer tokenizer = Tokenizer::kNone;  // Only a model of one column has one.
  bool ignores_extra_columns = false;      // As imported models' own tools do.

  // What the training files were like, so that others like them can be read with no flags.
  bool tab_separated = false;         // If so, tokens may hold spaces.
  std::string label_column = {};      // Empty for the format's usual one.
  bool labels_among_columns = false;  // An input column held the names of labels.
  double token_length = 0;            // The mean, in code points; 0 if unknown.

  std::string token_regex = {};  // For Tokenizer::kRegex.
  bool splits_sentences = false;

  // More of what the training files were like.
  std::string token_column = {};  // Those that were input, if others were left out.
  std::string label_names = {};   // For labels that were numbers.
  bool one_word_tokens = false;   // Hardly any token held a space.

  // The parts that `sequence` has. Text counts as one column.
  static InputSpec Of(const Sequence& sequence);

  bool SameParts(const InputSpec& other) const {
    return columns == other.columns && named_features == other.named_features &&
           dimension == other.dimension;
  }

  bool TakesTextAlone() const { return tokenizer != Tokenizer::kNone && SameParts({.columns = 1}); }

  // "tokens with 1 further column and vectors of dimension 5".
  std::string Describe() const;

  // An error that says what the model expects, unless `sequence` fits or is empty.
  absl::Status Check(const Sequence& sequence) const;
};

}  // namespace chaintag
