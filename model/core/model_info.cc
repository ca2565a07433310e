#include "model/core/model_info.h"

#include "model/core/text.h"

namespace chaintag {

std::string_view SpanText(const ModelInfo& model, const Sequence& sequence, const Result& result,
                          const Span& span, std::string& scratch) {
  if (sequence.text) return Slice(*sequence.text, RangeOf(span, result));
  if (model.input.columns == 0) return {};
  const Column& tokens = sequence.columns[0];
  if (span.end == span.start + 1) return tokens[span.start];
  const size_t gap = model.input.tokenizer == Tokenizer::kCharacters ? 0 : 1;
  size_t size = 0;
  for (size_t position = span.start; position < span.end; ++position) {
    const std::string_view token = tokens[position];
    if (scratch.size() <= size + token.size()) scratch.resize(2 * (size + token.size() + 1));
    *CopyText(token, &scratch[size]) = ' ';
    size += token.size() + gap;
  }
  return {scratch.data(), size - gap};
}

}  // namespace chaintag
