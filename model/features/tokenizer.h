#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "model/core/input_spec.h"
#include "model/core/result.h"

namespace chaintag {

// Splits UTF-8 text by a fixed tokeniser. No token holds white space.
//   kWhitespace  at white space alone.
//   kWords       also at ICU's word boundaries, so punctuation and Thai words come apart.
//   kCharacters  into code points, except that those which compose stay together.
// Stops once it has more than `limit` tokens.
void Tokenize(Tokenizer tokenizer, std::string_view text, Column& tokens, size_t limit = SIZE_MAX);

// Where each of `tokens`, which are views of `text` in order, lies in it. Unless `in_code_points`,
// both of its ranges are in bytes.
void LocateTokens(std::string_view text, const Column& tokens, bool in_code_points,
                  std::vector<TextRange>& ranges);

// The same for a text's located tokens, in UTF-16 units.
void LocateInUtf16(std::string_view text, std::span<const TextRange> ranges,
                   std::vector<Utf16Range>& units);

}  // namespace chaintag
