#include "model/text/runs.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include <atomic>
#include <bit>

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

// What is needed of a code point. It is never all zeros.
struct alignas(8) Traits {
  UChar32 folded;
  int16_t script;
  char shape;
  bool extends;
};

char ShapeOfLetter(uint32_t category, UScriptCode script) {
  if ((category & (U_GC_LU_MASK | U_GC_LT_MASK)) != 0) return 'A';
  if ((category & U_GC_LL_MASK) != 0) return 'a';
  return script == USCRIPT_HAN        ? 'H'
         : script == USCRIPT_HIRAGANA ? 'h'
         : script == USCRIPT_KATAKANA ? 'K'
                                      : 'L';
}

char ShapeOfOther(UChar32 code_point, uint32_t category) {
  if (code_point > ' ' && code_point < 0x7F) return static_cast<char>(code_point);
  if ((category & (U_GC_PS_MASK | U_GC_PI_MASK)) != 0) return '(';
  if ((category & (U_GC_PE_MASK | U_GC_PF_MASK)) != 0) return ')';
  if ((category & U_GC_PD_MASK) != 0) return '-';
  if ((category & U_GC_SC_MASK) != 0) return '$';
  return (category & U_GC_P_MASK) != 0 ? 'P' : 'S';
}

[[gnu::noinline]] Traits LookUp(UChar32 code_point) {
  code_point = code_point < 0 ? U'\uFFFD' : Straightened(code_point);
  const uint32_t category = U_GET_GC_MASK(code_point);
  UScriptCode script = USCRIPT_INVALID_CODE;
  char shape = 'd';
  if ((category & U_GC_L_MASK) != 0) {
    UErrorCode error = U_ZERO_ERROR;
    script = code_point == U'ー' ? USCRIPT_KATAKANA : uscript_getScript(code_point, &error);
    shape = ShapeOfLetter(category, script);
  } else if ((category & U_GC_ND_MASK) != 0) {
    script = USCRIPT_COMMON;
  } else {
    shape = ShapeOfOther(code_point, category);
  }
  return {u_tolower(code_point), static_cast<int16_t>(script), shape, Extends(code_point)};
}

// ICU is asked once about each code point of the first plane.
[[gnu::always_inline]] inline Traits TraitsOf(UChar32 code_point) {
  constexpr uint32_t kPlane = 0x10000;
  static constinit std::array<std::atomic<uint64_t>, kPlane> known{};
  if (static_cast<uint32_t>(code_point) >= kPlane) return LookUp(code_point);
  uint64_t bits = known[code_point].load(std::memory_order_relaxed);
  if (bits == 0) [[unlikely]]
    known[code_point].store(bits = std::bit_cast<uint64_t>(LookUp(code_point)),
                            std::memory_order_relaxed);
  return std::bit_cast<Traits>(bits);
}

// Moves `index` past a character and all that extends it.
[[gnu::always_inline]] inline Traits PassCharacter(std::string_view text, size_t& index) {
  const Traits traits = TraitsOf(NextCodePoint(text, index));
  for (UChar32 last = 0; index < text.size() && static_cast<uint8_t>(text[index]) >= 0x80;) {
    size_t next = index;
    const UChar32 code_point = NextCodePoint(text, next);
    const bool joins_emoji = last == kZeroWidthJoiner && traits.shape == 'S';
    if (!joins_emoji && !TraitsOf(code_point).extends) break;
    index = next;
    last = code_point;
  }
  return traits;
}

CharacterRun TakeFront(std::string_view& text, size_t size, Traits traits) {
  const CharacterRun run{text.substr(0, size), traits.shape,
                         static_cast<UScriptCode>(traits.script)};
  text.remove_prefix(size);
  return run;
}

}  // namespace

CharacterRun TakeCharacter(std::string_view& text) {
  size_t end = 0;
  const Traits look = PassCharacter(text, end);
  return TakeFront(text, end, look);
}

CharacterRun TakeRun(std::string_view& text) {
  size_t end = 0;
  Traits look = PassCharacter(text, end);
  for (size_t next = end; look.script != USCRIPT_INVALID_CODE && end < text.size(); end = next) {
    const Traits following = PassCharacter(text, next);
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
  const size_t start = out.size();
  // A letter's lower case may take half as many bytes again, and a stray byte three.
  std::array<char, 3 * kMostBytesFolded> bytes;
  size_t size = 0;
  bool has_marks = false;
  for (size_t index = 0; index < text.size();) {
    const UChar32 code_point = NextCodePoint(text, index);
    if (code_point < 0 && is_cut) break;
    const Traits traits = TraitsOf(code_point);
    has_marks |= traits.extends;
    U8_APPEND_UNSAFE(bytes, size, traits.folded);
  }
  out.append(bytes.data(), size);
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
