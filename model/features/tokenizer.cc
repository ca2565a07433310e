#include "model/features/tokenizer.h"

#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>
#include <unicode/utext.h>

#include <functional>
#include <memory>

#include "model/core/text.h"
#include "model/features/ascii_words.h"

namespace chaintag {
namespace {

// This spares most characters a call to ICU.
bool NeverComposes(UChar32 second) {
  constexpr UChar32 kFirstMark = 0x300;
  constexpr UChar32 kFirstOfChinaAndJapan = 0x3000;
  constexpr UChar32 kVoicedMark = 0x3099;
  constexpr UChar32 kSemiVoicedMark = 0x309A;
  constexpr UChar32 kLastOfBasicPlane = 0xFFFF;
  return second < kFirstMark || (second >= kFirstOfChinaAndJapan && second <= kLastOfBasicPlane &&
                                 second != kVoicedMark && second != kSemiVoicedMark);
}

void SplitCharacters(std::string_view text, Column& tokens, size_t limit) {
  UErrorCode error = U_ZERO_ERROR;
  static const icu::Normalizer2* const kComposer = icu::Normalizer2::getNFCInstance(error);
  UChar32 composed = -1;
  for (size_t index = 0; index < text.size() && tokens.size() <= limit;) {
    const size_t start = index;
    const UChar32 code_point = NextCodePoint(text, index);
    composed = NeverComposes(code_point) || composed < 0
                   ? -1
                   : kComposer->composePair(composed, code_point);
    if (composed >= 0) {
      tokens.back() = {tokens.back().data(), text.data() + index};
    } else if (!IsSpace(code_point)) {
      tokens.emplace_back(text.data() + start, index - start);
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

}  // namespace

void Tokenize(Tokenizer tokenizer, std::string_view text, Column& tokens, size_t limit) {
  tokens.clear();
  if (tokenizer == Tokenizer::kCharacters) return SplitCharacters(text, tokens, limit);
  for (size_t index = 0; index < text.size() && tokens.size() <= limit;) {
    index = tokenizer == Tokenizer::kWords ? TakeAsciiWords(text, index, tokens, limit)
                                           : TakeChunks(text, index, tokens, limit);
    const size_t start = index;
    size_t end = index;
    while (index < text.size() && !IsSpace(NextCodePoint(text, index))) end = index;
    const std::string_view piece = text.substr(start, end - start);
    if (piece.empty()) continue;
    if (tokenizer == Tokenizer::kWords) {
      SplitWords(piece, tokens, limit);
    } else {
      tokens.push_back(piece);
    }
  }
}

void LocateTokens(std::string_view text, const Column& tokens, bool in_code_points,
                  std::vector<TextRange>& ranges) {
  ranges.resize(tokens.size());
  const auto locate = [&](auto code_points_before) {
    for (size_t index = 0; const std::string_view token : tokens) {
      const auto start = static_cast<uint32_t>(token.data() - text.data());
      const auto end = static_cast<uint32_t>(start + token.size());
      ranges[index++] = {code_points_before(start), code_points_before(end), start, end};
    }
  };
  if (!in_code_points || IsAscii(text)) return locate(std::identity());
  locate([text, byte = size_t{0}, count = uint32_t{0}](size_t end) mutable {
    for (; byte != end; ++byte) count += U8_IS_TRAIL(text[byte]) ? 0 : 1;
    return count;
  });
}

void LocateInUtf16(std::string_view text, std::span<const TextRange> ranges,
                   std::vector<Utf16Range>& units) {
  units.clear();
  uint32_t byte = 0;
  uint32_t count = 0;
  const auto units_before = [&](uint32_t end) {
    for (; byte != end; ++byte) {
      constexpr uint8_t kLeadOfPair = 0xF0;
      count += U8_IS_TRAIL(text[byte]) ? 0 : static_cast<uint8_t>(text[byte]) < kLeadOfPair ? 1 : 2;
    }
    return count;
  };
  for (const TextRange& range : ranges) {
    const bool repeats = range.byte_start < byte;
    units.push_back(repeats
                        ? units.back()
                        : Utf16Range{units_before(range.byte_start), units_before(range.byte_end)});
  }
}

}  // namespace chaintag
