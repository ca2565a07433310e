#include "model/text/runs.h"

#include <absl/strings/ascii.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include "model/core/text.h"

namespace chaintag {
namespace {

constexpr UChar32 kZeroWidthJoiner = 0x200D;

// It belongs to the character before it.
bool Extends(UChar32 code_point) {
  constexpr UChar32 kFirstMark = 0x300;
  constexpr UChar32 kSoftHyphen = 0xAD;
  if (code_point < kFirstMark) return code_point == kSoftHyphen;
  const bool is_later_jamo = code_point >= 0x1160 && code_point < 0x1200;
  const bool is_skin_tone = code_point >= 0x1F3FB && code_point <= 0x1F3FF;
  return is_later_jamo || is_skin_tone ||
         (U_GET_GC_MASK(code_point) & (U_GC_M_MASK | U_GC_CF_MASK)) != 0;
}

UChar32 Straightened(UChar32 code_point) {
  return code_point == U'‘' || code_point == U'’' || code_point == U'ʼ'   ? '\''
         : code_point == U'“' || code_point == U'”' || code_point == U'„' ? '"'
                                                                          : code_point;
}

struct Look {
  char shape;
  UScriptCode script = USCRIPT_INVALID_CODE;
};

Look LookOfAscii(char byte) {
  if (byte >= 'a' && byte <= 'z') return {'a', USCRIPT_LATIN};
  if (byte >= 'A' && byte <= 'Z') return {'A', USCRIPT_LATIN};
  if (byte >= '0' && byte <= '9') return {'d', USCRIPT_COMMON};
  return {byte > ' ' && byte < 0x7F ? byte : 'S'};
}

Look LookOfLetter(UChar32 letter, uint32_t category) {
  UErrorCode error = U_ZERO_ERROR;
  const UScriptCode script = letter == U'ー' ? USCRIPT_KATAKANA : uscript_getScript(letter, &error);
  if ((category & (U_GC_LU_MASK | U_GC_LT_MASK)) != 0) return {'A', script};
  if ((category & U_GC_LL_MASK) != 0) return {'a', script};
  return {script == USCRIPT_HAN        ? 'H'
          : script == USCRIPT_HIRAGANA ? 'h'
          : script == USCRIPT_KATAKANA ? 'K'
                                       : 'L',
          script};
}

Look LookOf(UChar32 code_point) {
  code_point = Straightened(code_point);
  if (code_point < 0x80) return LookOfAscii(static_cast<char>(std::max(code_point, 0)));
  const uint32_t category = U_GET_GC_MASK(code_point);
  if ((category & U_GC_L_MASK) != 0) return LookOfLetter(code_point, category);
  if ((category & U_GC_ND_MASK) != 0) return {'d', USCRIPT_COMMON};
  if ((category & (U_GC_PS_MASK | U_GC_PI_MASK)) != 0) return {'('};
  if ((category & (U_GC_PE_MASK | U_GC_PF_MASK)) != 0) return {')'};
  if ((category & U_GC_PD_MASK) != 0) return {'-'};
  if ((category & U_GC_SC_MASK) != 0) return {'$'};
  return {(category & U_GC_P_MASK) != 0 ? 'P' : 'S'};
}

// Moves `index` past a character and all that extends it.
[[gnu::always_inline]] inline Look PassCharacter(std::string_view text, size_t& index) {
  const UChar32 first = NextCodePoint(text, index);
  const Look look =
      first >= 0 && first < 0x80 ? LookOfAscii(static_cast<char>(first)) : LookOf(first);
  for (UChar32 last = first; index < text.size() && static_cast<uint8_t>(text[index]) >= 0x80;) {
    size_t next = index;
    const UChar32 code_point = NextCodePoint(text, next);
    const bool joins_emoji = last == kZeroWidthJoiner && look.shape == 'S';
    if (!joins_emoji && !Extends(code_point)) break;
    index = next;
    last = code_point;
  }
  return look;
}

Run TakeFront(std::string_view& text, size_t size, Look look) {
  const Run run{text.substr(0, size), look.shape, look.script};
  text.remove_prefix(size);
  return run;
}

}  // namespace

Run TakeCharacter(std::string_view& text) {
  size_t end = 0;
  const Look look = PassCharacter(text, end);
  return TakeFront(text, end, look);
}

Run TakeRun(std::string_view& text) {
  size_t end = 0;
  Look look = PassCharacter(text, end);
  for (size_t next = end; look.script != USCRIPT_INVALID_CODE && end < text.size(); end = next) {
    const Look following = PassCharacter(text, next);
    if (following.script != look.script || (following.shape == 'd') != (look.shape == 'd')) break;
    if (look.shape == 'a') look.shape = 'x';
    if (look.shape == 'A' || look.shape == 'U') look.shape = following.shape == 'A' ? 'U' : 'X';
  }
  return TakeFront(text, end, look);
}

bool IsUnspaced(UScriptCode script) {
  return script != USCRIPT_INVALID_CODE && uscript_breaksBetweenLetters(script) != 0;
}

void AppendFolded(std::string_view text, std::string& out) {
  const bool is_cut = text.size() > kMostBytesFolded;
  text = text.substr(0, kMostBytesFolded);
  if (IsAscii(text)) {
    for (const char byte : text) out += absl::ascii_tolower(byte);
    return;
  }
  const size_t start = out.size();
  bool has_marks = false;
  for (size_t index = 0; index < text.size();) {
    const UChar32 code_point = NextCodePoint(text, index);
    if (code_point < 0 && is_cut) break;
    has_marks = has_marks || Extends(code_point);
    std::array<char, U8_MAX_LENGTH> bytes{};
    size_t size = 0;
    const UChar32 folded = code_point < 0 ? U'\uFFFD' : u_tolower(Straightened(code_point));
    U8_APPEND_UNSAFE(bytes, size, folded);
    out.append(bytes.data(), size);
  }
  if (!has_marks) return;
  const std::string loose = out.substr(start);
  out.resize(start);
  icu::StringByteSink<std::string> sink(&out);
  UErrorCode error = U_ZERO_ERROR;
  icu::Normalizer2::getNFCInstance(error)->normalizeUTF8(0, loose, sink, nullptr, error);
}

std::string Folded(std::string_view text) {
  std::string folded;
  AppendFolded(text, folded);
  return folded;
}

}  // namespace chaintag
