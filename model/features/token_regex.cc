#include "model/features/token_regex.h"

#include <re2/re2.h>

#include "model/core/text.h"

namespace chaintag {
namespace {

bool MatchesSingleBytes(std::string_view pattern) {
  for (size_t index = 0; index + 1 < pattern.size(); ++index) {
    if (pattern[index] == '\\' && pattern[++index] == 'C') return true;
  }
  return false;
}

void AddMatch(std::string_view match, Column& tokens) {
  size_t start = 0;
  const auto add_up_to = [&](size_t end) {
    const std::string_view token = TrimSpace(match.substr(start, end - start));
    if (!token.empty()) tokens.push_back(token);
    start = end;
  };
  for (size_t index = 0; index < match.size();) {
    if (IsControlSpace(NextCodePoint(match, index))) add_up_to(index);
  }
  add_up_to(match.size());
}

}  // namespace

absl::StatusOr<TokenRegex> TokenRegex::Compile(const std::string& pattern) {
  if (pattern.empty()) return Invalid(R"(it needs an expression, as in regex:'\pL+|\S')");
  TokenRegex compiled;
  compiled.regex_ = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!compiled.regex_->ok()) {
    return Invalid("{} is not a regular expression: {}", Quoted(pattern),
                   EscapeBytes(compiled.regex_->error()));
  }
  if (MatchesSingleBytes(pattern))
    return Invalid(R"({} has \C, which could cut a character in two)", Quoted(pattern));
  return compiled;
}

void TokenRegex::Tokenize(std::string_view text, Column& tokens, size_t limit) const {
  tokens.clear();
  const auto character_at = [text](size_t byte) {
    while (byte < text.size() && U8_IS_TRAIL(text[byte])) ++byte;
    return std::min(byte, text.size());
  };
  re2::StringPiece match;
  for (size_t index = 0; index < text.size() && tokens.size() <= limit;) {
    // A search may read far ahead for each token, which without an end would take quadratic time.
    const size_t last_start = character_at(index + kLongestMatch);
    if (!regex_->Match({text.data(), text.size()}, index, character_at(last_start + kLongestMatch),
                       RE2::UNANCHORED, &match, 1) ||
        match.data() >= text.data() + last_start) {
      index = last_start;
      continue;
    }
    AddMatch({match.data(), match.size()}, tokens);
    index = match.data() + match.size() - text.data();
    if (match.empty()) index = character_at(index + 1);
  }
}

}  // namespace chaintag
