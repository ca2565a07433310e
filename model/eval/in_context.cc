#include "model/eval/in_context.h"

#include "model/core/text.h"

namespace chaintag {

InContext::InContext(const Sequence& sequence, size_t position, const InputSpec& input) {
  if (sequence.Width() == 0) {
    token = fmt::format("position {}", position);
    return;
  }
  const Column& tokens = sequence.columns[0];
  const bool are_characters = input.tokenizer == Tokenizer::kCharacters;
  const size_t reach = are_characters ? 10 : 5;
  const std::string_view gap = are_characters ? "" : " ";
  const auto shortened = [&](size_t at) {
    constexpr size_t kLongest = 60;
    size_t end = 0;
    for (size_t count = 0; count < kLongest && end < tokens[at].size(); ++count)
      NextCodePoint(tokens[at], end);
    return std::string(tokens[at].substr(0, end)) + (end < tokens[at].size() ? "…" : "");
  };
  for (size_t at = position - std::min(position, reach); at < position; ++at)
    before.append(shortened(at)).append(gap);
  token = shortened(position);
  for (size_t at = position + 1; at < std::min(tokens.size(), position + 1 + reach); ++at)
    after.append(gap).append(shortened(at));
}

}  // namespace chaintag
