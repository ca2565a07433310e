#include "model/corpus/character_spans.h"

#include <unicode/uscript.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "model/core/text.h"

namespace chaintag {
namespace {

// The evidence of one end that no one would have chosen.
constexpr int kClear = 4;

std::string Named(const WrittenSpan& span) {
  return fmt::format("the span [{}, {}, {}]", span.start, span.end, Quoted(span.type));
}

// How a tool may have counted. A line end of Windows is one character to some and two to others,
// and the text may have had it either way.
struct Counting {
  bool in_utf16 = false;
  int line_end_change = 0;
  bool counts_byte_order_mark = false;
};

// The spans are in order and apart.
absl::StatusOr<std::vector<CharacterSpan>> InBytes(std::string_view text,
                                                   std::span<const WrittenSpan> written,
                                                   Counting counting) {
  std::vector<CharacterSpan> spans;
  size_t byte = 0;
  uint64_t units = counting.counts_byte_order_mark ? 1 : 0;
  const auto reach = [&](uint64_t offset) {
    while (units < offset && byte < text.size()) {
      const UChar32 character = NextCodePoint(text, byte);
      if (character == '\r' && counting.line_end_change < 0 && text.substr(byte).starts_with('\n'))
        ++byte;
      units += (character > 0xFFFF && counting.in_utf16) ||
                       (character == '\n' && counting.line_end_change > 0)
                   ? 2
                   : 1;
    }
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

absl::Status CountByEvidence(std::string_view text, std::span<const WrittenSpan> written,
                             int file_evidence, CharacterSpans& placed) {
  auto in_code_points = InBytes(text, written, {});
  auto in_units = InBytes(text, written, {.in_utf16 = true});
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
  placed.in_utf16 = differ && file_evidence + placed.evidence >= kClear - 1;
  CHAINTAG_ASSIGN(placed.spans, std::move(placed.in_utf16 ? in_units : in_code_points));
  return absl::OkStatus();
}

// Tools differ in how they quote white space, and some escape it.
bool IsQuoted(std::string_view covered, std::string_view quote) {
  const auto is_shown = [](char byte) { return static_cast<uint8_t>(byte) > ' '; };
  return quote.empty() || quote.contains('\\') ||
         std::ranges::equal(TrimSpace(covered) | std::views::filter(is_shown),
                            TrimSpace(quote) | std::views::filter(is_shown));
}

absl::Status CountByQuotes(std::string_view text, std::span<const WrittenSpan> written,
                           CharacterSpans& placed) {
  absl::Status first_fault;
  for (const bool counts_mark : {false, true}) {
    for (const int line_end_change : {0, 1, -1}) {
      for (const bool in_utf16 : {false, true}) {
        const absl::StatusOr<std::vector<CharacterSpan>> spans =
            InBytes(text, written, {in_utf16, line_end_change, counts_mark});
        absl::Status fault = spans.status();
        for (size_t index = 0; fault.ok() && index < written.size(); ++index) {
          const auto [start, end, type] = (*spans)[index];
          if (!IsQuoted(text.substr(start, end - start), written[index].quote)) {
            fault = Invalid(
                "{} should cover {}, but the text has {} there. Has the text changed since?",
                Named(written[index]), Quoted(written[index].quote),
                Quoted(text.substr(start, end - start)));
          }
        }
        first_fault.Update(fault);
        if (!fault.ok()) continue;
        placed.spans = *spans;
        placed.in_utf16 = in_utf16;
        return absl::OkStatus();
      }
    }
  }
  return first_fault;
}

// Of those of one length, the first counts. They stay in order.
void KeepLongest(std::vector<WrittenSpan>& spans) {
  std::ranges::stable_sort(spans, std::greater(),
                           [](const WrittenSpan& span) { return span.end - span.start; });
  std::map<uint64_t, WrittenSpan> kept;  // By their ends.
  for (const WrittenSpan& span : spans) {
    const auto next = kept.upper_bound(span.start);
    if (next == kept.end() || next->second.start >= span.end) kept.emplace(span.end, span);
  }
  spans.clear();
  for (const auto& [end, span] : kept) spans.push_back(span);
}

}  // namespace

absl::StatusOr<CharacterSpans> PlaceSpans(std::string_view text, std::vector<WrittenSpan> written,
                                          Placing placing) {
  const auto parts = [](const WrittenSpan& span) {
    return std::tie(span.start, span.end, span.type);
  };
  std::ranges::sort(written, {}, parts);
  written.erase(std::ranges::unique(written, {}, parts).begin(), written.end());
  for (const WrittenSpan& span : written) {
    if (span.start >= span.end) return Invalid("{} is empty; its end is exclusive", Named(span));
    if (span.type.empty()) return Invalid("{} has no type", Named(span));
  }
  CharacterSpans placed;
  placed.overlapped = written.size();
  if (placing.keeps_longest) KeepLongest(written);
  placed.overlapped -= written.size();
  for (size_t index = 1; index < written.size(); ++index) {
    if (written[index].start < written[index - 1].end) {
      return Invalid(
          "{} overlaps {}, but a position has one label. Keep one of them, or use --keep-longest",
          Named(written[index]), Named(written[index - 1]));
    }
  }
  const bool has_quotes =
      std::ranges::any_of(written, [](const WrittenSpan& span) { return !span.quote.empty(); });
  if (placing.in_bytes) {
    for (const WrittenSpan& span : written)
      placed.spans.push_back(
          {static_cast<uint32_t>(span.start), static_cast<uint32_t>(span.end), span.type});
  } else {
    CHAINTAG_TRY(has_quotes ? CountByQuotes(text, written, placed)
                            : CountByEvidence(text, written, placing.file_evidence, placed));
  }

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
