#include "model/core/text.h"

#include <fmt/format.h>
#include <simdjson.h>

namespace chaintag {

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

std::string_view TrimSpace(std::string_view text) {
  size_t start = text.size();
  size_t end = text.size();
  for (size_t index = 0; index < text.size();) {
    const size_t here = index;
    if (IsSpace(NextCodePoint(text, index))) continue;
    start = std::min(start, here);
    end = index;
  }
  return text.substr(start, end - start);
}

std::string EscapeBytes(std::string_view bytes) {
  std::string text;
  for (size_t index = 0; index < bytes.size();) {
    const size_t start = index;
    const UChar32 code_point = NextCodePoint(bytes, index);
    const std::string_view character = bytes.substr(start, index - start);
    if (code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0)) {
      for (const char byte : character)
        text += fmt::format("\\x{:02X}", static_cast<uint8_t>(byte));
    } else {
      text += code_point == '\\' ? "\\\\" : character;
    }
  }
  return text;
}

std::optional<std::string> UnescapeBytes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    uint8_t byte = text[0];
    size_t size = 1;
    if (text.starts_with("\\\\")) {
      size = 2;
    } else if (byte == '\\') {
      size = 4;
      if (text.size() < size || text[1] != 'x' ||
          std::from_chars(&text[2], text.data() + size, byte, 16).ptr != text.data() + size) {
        return std::nullopt;
      }
    }
    bytes += static_cast<char>(byte);
    text.remove_prefix(size);
  }
  return bytes;
}

}  // namespace chaintag
