#pragma once

#include <string>
#include <string_view>

#include "model/core/input_spec.h"
#include "model/core/label_set.h"
#include "model/core/result.h"
#include "model/core/sequence.h"

namespace chaintag {

// What a caller must know to send a model its input and to read its results.
struct ModelInfo {
  LabelSet labels;
  bool scheme_enforced = false;  // Ill-formed labellings are impossible.
  InputSpec input;

  // Whether it finds the words among characters.
  bool IsSegmenter() const {
    return input.tokenizer == Tokenizer::kCharacters && labels.MarksWords();
  }
};

// A span as it stands in the raw text, or else its tokens joined as the model's tokeniser would
// split them, in `scratch`. Empty for a sequence with no tokens.
std::string_view SpanText(const ModelInfo& model, const Sequence& sequence, const Result& result,
                          const Span& span, std::string& scratch);

}  // namespace chaintag
