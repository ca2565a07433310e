// Small helpers for UTF-8 text.
#pragma once

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace chaintag {

// Reads the code point at `index` and moves past it. Negative for bytes that are not UTF-8.
[[gnu::always_inline]] inline UChar32 NextCodePoint(std::string_view text, size_t& index) {
  UChar32 code_point = 0;
  U8_NEXT(text.data(), index, text.size(), code_point);
  return code_point;
}

// Unicode's white space, with no call to ICU for most characters.
inline bool IsSpace(UChar32 code_point) {
  constexpr UChar32 kLastSpace = 0x3000;
  return code_point <= kLastSpace &&
         (code_point == ' ' ||
          ((code_point < ' ' || code_point >= 0x80) && u_isUWhiteSpace(code_point) != 0));
}

// Tabs, line breaks and the like, which no token of raw text holds.
inline bool IsControlSpace(UChar32 code_point) {
  return code_point != ' ' && IsSpace(code_point) && u_charType(code_point) != U_SPACE_SEPARATOR;
}

// Without white space of any kind at its ends.
std::string_view TrimSpace(std::string_view text);

inline size_t CountCodePoints(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return !U8_IS_TRAIL(byte); });
}

// That many of its last code points, or all if it has fewer.
inline std::string_view LastCodePoints(std::string_view text, size_t count) {
  size_t start = text.size();
  for (size_t taken = 0; taken < count && start > 0;) taken += U8_IS_TRAIL(text[--start]) ? 0 : 1;
  return text.substr(start);
}

inline bool IsAscii(std::string_view text) {
  constexpr size_t kWord = sizeof(uint64_t);
  uint64_t bits = 0;
  if (text.size() < kWord) {
    for (const char byte : text) bits |= static_cast<uint8_t>(byte);
  } else {
    // The last word overlaps the one before it, so that no bytes are left over.
    for (size_t start = 0; start < text.size(); start += kWord) {
      uint64_t word = 0;
      std::memcpy(&word, text.data() + std::min(start, text.size() - kWord), kWord);
      bits |= word;
    }
  }
  return (bits & 0x8080'8080'8080'8080) == 0;
}

bool IsUtf8(std::string_view text);

// Feature names are bytes. This makes one printable UTF-8: a backslash becomes \\, and a control
// character or a byte that is not UTF-8 becomes \xHH.
std::string EscapeBytes(std::string_view bytes);
// Its inverse. Nothing if a backslash starts neither escape.
std::optional<std::string> UnescapeBytes(std::string_view text);

// Removes and returns the text before the first `separator`, or all of it if there is none.
inline std::string_view TakeUntil(std::string_view& text, char separator) {
  const size_t end = std::min(text.find(separator), text.size());
  const std::string_view part = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return part;
}

// memcpy, which returns the end, and for the few bytes of a token or a label needs no call.
inline char* CopyText(std::string_view text, char* out) {
  const size_t size = text.size();
  const auto copy_both_ends = [&](size_t part) {
    std::memcpy(out, text.data(), part);
    std::memcpy(out + size - part, text.data() + size - part, part);
  };
  if (size - 1 < 3) {
    copy_both_ends(1);
    out[size / 2] = text[size / 2];
  } else if (size - 4 < 5) {
    copy_both_ends(4);
  } else {
    text.copy(out, size);
  }
  return out + size;
}

// Spare bytes after a text, with which it can be taken in whole blocks.
inline constexpr size_t kSlack = 32;

// CopyText for when both sides have that slack, so that short texts need no branch.
inline char* CopyWithSlack(std::string_view text, char* out) {
  std::memcpy(out, text.data(), kSlack);
  for (size_t i = kSlack; i < text.size(); i += kSlack)
    std::memcpy(out + i, text.data() + i, kSlack);
  return out + text.size();
}

inline bool IsBlank(char byte) { return byte == ' ' || byte == '\t'; }

inline std::string_view TrimEnd(std::string_view text) {
  while (!text.empty() && IsBlank(text.back())) text.remove_suffix(1);
  return text;
}

inline std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
  return TrimEnd(text);
}

// The number that all of `text` spells, in any locale.
template <class Number>
std::optional<Number> ParseNumber(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace chaintag
