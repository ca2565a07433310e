#include "model/corpus/character_spans.h"

#include <algorithm>

#include "model/core/text.h"

namespace chaintag {
namespace {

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

// The ends of spans that cut a word, or take in something that is no part of one.
int CountAwkwardEnds(std::string_view text, std::span<const CharacterSpan> spans) {
  const auto is_word_at = [text](size_t byte) {
    if (byte >= text.size()) return false;
    while (byte > 0 && U8_IS_TRAIL(text[byte])) --byte;
    return (U_GET_GC_MASK(NextCodePoint(text, byte)) & (U_GC_L_MASK | U_GC_N_MASK | U_GC_M_MASK)) !=
           0;
  };
  int count = 0;
  for (const CharacterSpan& span : spans) {
    for (const auto& [inside, outside] :
         {std::pair{span.byte_start, span.byte_start - 1}, {span.byte_end - 1, span.byte_end}})
      count += !is_word_at(inside) ? 2 : is_word_at(outside) ? 1 : 0;
  }
  return count;
}

}  // namespace

absl::StatusOr<CharacterSpans> PlaceSpans(std::string_view text, std::vector<WrittenSpan> written,
                                          int file_evidence) {
  std::sort(written.begin(), written.end());
  written.erase(std::unique(written.begin(), written.end()), written.end());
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
  auto spans = InBytes(text, written, false);
  if (auto other = InBytes(text, written, true); other.ok()) {
    placed.evidence =
        !spans.ok() ? 1 : CountAwkwardEnds(text, *spans) - CountAwkwardEnds(text, *other);
    const bool differs =
        !spans.ok() || (!written.empty() && spans->back().byte_end != other->back().byte_end);
    placed.in_utf16 =
        !spans.ok() || (differs && (file_evidence != 0 ? file_evidence : placed.evidence) > 0);
    if (placed.in_utf16) spans = std::move(other);
  } else {
    placed.evidence = -1;
  }
  CHAINTAG_ASSIGN(placed.spans, std::move(spans));

  for (size_t index = 0; CharacterSpan & span : placed.spans) {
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
