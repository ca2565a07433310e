#include "model/corpus/character_spans.h"

#include <unicode/uscript.h>

#include <algorithm>

#include "model/core/text.h"

namespace chaintag {
namespace {

// The evidence of one end that no one would have chosen.
constexpr int kClear = 4;

std::string Named(const WrittenSpan& span) {
  return fmt::format("the span [{}, {}, {}]", span.start, span.end, Quoted(span.type));
}

// The spans are in order and apart.
absl::StatusOr<std::vector<CharacterSpan>> InBytes(std::string_view text,
                                                   std::span<const WrittenSpan> written,
                                                   bool in_utf16) {
  std::vector<CharacterSpan> spans;
  size_t byte = 0;
  uint64_t units = 0;
  const auto reach = [&](uint64_t offset) {
    while (units < offset && byte < text.size())
      units += NextCodePoint(text, byte) > 0xFFFF && in_utf16 ? 2 : 1;
    return units == offset;
  };
  for (const WrittenSpan& span : written) {
    const bool has_start = reach(span.start);
    const auto start = static_cast<uint32_t>(byte);
    if (!has_start || !reach(span.end)) {
      return Invalid("{} runs past the end of the text, which has {}", Named(span),
                     Counted(CountCodePoints(text), "character"));
    }
    spans.push_back({start, static_cast<uint32_t>(byte), span.type});
  }
  return spans;
}

// How unlike a span's end it is to have these characters inside and outside.
int Awkwardness(UChar32 inside, UChar32 outside) {
  const auto is_in_word = [](UChar32 character) {
    return (U_GET_GC_MASK(character) & (U_GC_L_MASK | U_GC_N_MASK | U_GC_M_MASK)) != 0;
  };
  if (IsSpace(inside)) return kClear;
  if (!is_in_word(inside)) return 1;
  UErrorCode error = U_ZERO_ERROR;
  const bool cuts_word =
      is_in_word(outside) && uscript_breaksBetweenLetters(uscript_getScript(inside, &error)) == 0;
  return cuts_word ? kClear - 1 : 0;
}

int Awkwardness(std::string_view text, std::span<const CharacterSpan> spans) {
  const auto at = [text](size_t byte) -> UChar32 {
    if (byte >= text.size()) return ' ';
    while (byte > 0 && U8_IS_TRAIL(text[byte])) --byte;
    return NextCodePoint(text, byte);
  };
  int sum = 0;
  for (const auto& [start, end, type] : spans)
    sum += Awkwardness(at(start), at(start - 1)) + Awkwardness(at(end - 1), at(end));
  return sum;
}

}  // namespace

absl::StatusOr<CharacterSpans> PlaceSpans(std::string_view text, std::vector<WrittenSpan> written,
                                          int file_evidence) {
  const auto parts = [](const WrittenSpan& span) {
    return std::tie(span.start, span.end, span.type);
  };
  std::ranges::sort(written, {}, parts);
  written.erase(std::unique(written.begin(), written.end(),
                            [&](const auto& a, const auto& b) { return parts(a) == parts(b); }),
                written.end());
  for (size_t index = 0; index < written.size(); ++index) {
    const WrittenSpan& span = written[index];
    if (span.start >= span.end) return Invalid("{} is empty; its end is exclusive", Named(span));
    if (span.type.empty()) return Invalid("{} has no type", Named(span));
    if (index > 0 && span.start < written[index - 1].end) {
      return Invalid("{} overlaps {}, but a position has one label. Keep one of them", Named(span),
                     Named(written[index - 1]));
    }
  }

  CharacterSpans placed;
  auto in_code_points = InBytes(text, written, false);
  auto in_units = InBytes(text, written, true);
  if (in_code_points.ok() && in_units.ok()) {
    placed.evidence = Awkwardness(text, *in_code_points) - Awkwardness(text, *in_units);
  } else if (in_units.ok()) {
    // It may be that they simply overrun.
    placed.evidence = Awkwardness(text, *in_units) < kClear - 1 ? kClear : 0;
  } else {
    placed.evidence = -kClear;
  }
  const bool differ =
      in_units.ok() &&
      (!in_code_points.ok() ||
       (!written.empty() && in_code_points->back().byte_end != in_units->back().byte_end));
  const int evidence = file_evidence + placed.evidence;
  placed.in_utf16 = differ && evidence >= kClear - 1;
  CHAINTAG_ASSIGN(placed.spans, std::move(placed.in_utf16 ? in_units : in_code_points));

  for (size_t index = 0; CharacterSpan& span : placed.spans) {
    const std::string_view whole = text.substr(span.byte_start, span.byte_end - span.byte_start);
    const std::string_view kept = TrimSpace(whole);
    if (kept.empty()) return Invalid("{} holds nothing but white space", Named(written[index]));
    placed.trimmed += kept.size() != whole.size() ? 1 : 0;
    span.byte_start = kept.data() - text.data();
    span.byte_end = span.byte_start + kept.size();
    ++index;
  }
  return placed;
}

}  // namespace chaintag
