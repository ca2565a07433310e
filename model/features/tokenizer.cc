#include "model/features/tokenizer.h"

#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utext.h>

#include <array>
#include <memory>

#include "model/core/text.h"

namespace chaintag {
namespace {

void SplitCharacters(std::string_view piece, Column& tokens, size_t limit) {
  UErrorCode error = U_ZERO_ERROR;
  static const icu::Normalizer2* const kComposer = icu::Normalizer2::getNFCInstance(error);
  UChar32 composed = -1;
  for (size_t index = 0; index < piece.size() && tokens.size() <= limit;) {
    const size_t start = index;
    const UChar32 code_point = NextCodePoint(piece, index);
    composed = composed < 0 ? -1 : kComposer->composePair(composed, code_point);
    if (composed >= 0) {
      tokens.back() = {tokens.back().data(), piece.data() + index};
    } else {
      tokens.push_back(piece.substr(start, index - start));
      composed = code_point;
    }
  }
}

void SplitWords(std::string_view piece, Column& tokens, size_t limit) {
  UErrorCode error = U_ZERO_ERROR;
  thread_local const std::unique_ptr<icu::BreakIterator> kBreaks(
      icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), error));
  UText text = UTEXT_INITIALIZER;
  utext_openUTF8(&text, piece.data(), static_cast<int64_t>(piece.size()), &error);
  kBreaks->setText(&text, error);
  for (int32_t start = 0, end = kBreaks->next();
       end != icu::BreakIterator::DONE && tokens.size() <= limit;
       start = end, end = kBreaks->next()) {
    tokens.push_back(piece.substr(start, end - start));
  }
  utext_close(&text);
}

bool IsSpace(UChar32 code_point) {
  return code_point == ' ' ||
         ((code_point < ' ' || code_point >= 0x80) && u_isUWhiteSpace(code_point) != 0);
}

// Marks that are tokens by themselves. Those that are kBetween can also join what stands on both
// sides of them, as in 3.5 and don't.
enum class Ascii : uint8_t { kOther, kAlphanumeric, kMark, kBetween };

constexpr auto kAscii = [] {
  std::array<Ascii, 256> kinds{};
  for (const auto& [first, last] : {std::pair{'0', '9'}, {'A', 'Z'}, {'a', 'z'}})
    std::fill(&kinds[first], &kinds[last + 1], Ascii::kAlphanumeric);
  for (const char mark : std::string_view("!\"#$%&()*+-/<=>?[]")) kinds[mark] = Ascii::kMark;
  for (const char mark : std::string_view("',.:;")) kinds[mark] = Ascii::kBetween;
  return kinds;
}();

// Most of a text is ASCII words and marks that need no search. If nothing else comes before the
// next space, takes them and that space.
bool TakePlainWords(std::string_view text, size_t& index, Column& tokens, size_t limit) {
  const auto kind_at = [text](size_t place) {
    return place < text.size() ? kAscii[static_cast<uint8_t>(text[place])] : Ascii::kOther;
  };
  const size_t before = tokens.size();
  size_t end = index;
  while (end < text.size() && text[end] != ' ' && tokens.size() <= limit) {
    const size_t start = end++;
    const Ascii kind = kind_at(start);
    if (kind == Ascii::kAlphanumeric) {
      while (kind_at(end) == Ascii::kAlphanumeric) ++end;
    } else if (kind == Ascii::kOther || (kind == Ascii::kBetween && start != index &&
                                         kind_at(end) == Ascii::kAlphanumeric)) {
      tokens.resize(before);
      return false;
    }
    tokens.emplace_back(&text[start], end - start);
  }
  index = end + 1;
  return true;
}

}  // namespace

void Tokenize(Tokenizer tokenizer, std::string_view text, Column& tokens, size_t limit) {
  tokens.clear();
  for (size_t index = 0; index < text.size() && tokens.size() <= limit;) {
    if (tokenizer == Tokenizer::kWords && TakePlainWords(text, index, tokens, limit)) continue;
    const size_t start = index;
    size_t end = index;
    while (index < text.size() && !IsSpace(NextCodePoint(text, index))) end = index;
    const std::string_view piece = text.substr(start, end - start);
    if (piece.empty()) continue;
    if (tokenizer == Tokenizer::kCharacters) {
      SplitCharacters(piece, tokens, limit);
    } else if (tokenizer == Tokenizer::kWords) {
      SplitWords(piece, tokens, limit);
    } else {
      tokens.push_back(piece);
    }
  }
}

void LocateTokens(std::string_view text, const Column& tokens, std::vector<TextRange>& ranges) {
  ranges.resize(tokens.size());
  const bool ascii = IsAscii(text);
  const auto count = [&](uint32_t from, uint32_t to) {
    return ascii ? to - from : static_cast<uint32_t>(CountCodePoints(text.substr(from, to - from)));
  };
  TextRange last;
  for (size_t index = 0; const std::string_view token : tokens) {
    const auto byte_start = static_cast<uint32_t>(token.data() - text.data());
    const auto byte_end = static_cast<uint32_t>(byte_start + token.size());
    const uint32_t start = last.end + count(last.byte_end, byte_start);
    last = {start, start + count(byte_start, byte_end), byte_start, byte_end};
    ranges[index++] = last;
  }
}

}  // namespace chaintag
