#include "model/text/span_labels.h"

#include "model/core/text.h"

namespace chaintag {
namespace {

// Leaves out the multiword tokens, which only a treebank has a use for.
Tokenization CutAtSpans(const WordedText& text, std::span<const CharacterSpan> spans) {
  Tokenization cut;
  const auto add = [&](uint32_t start, uint32_t end) {
    const std::string_view word = TrimSpace(std::string_view(text.text).substr(start, end - start));
    if (word.empty()) return;
    start = word.data() - text.text.data();
    cut.tokens.push_back(
        {.byte_start = start, .byte_end = static_cast<uint32_t>(start + word.size())});
  };
  const std::vector<TextRange>& ranges = text.words.tokens;
  auto expanded = text.words.expanded_words.begin();
  size_t next = 0;
  // Adds what the words have of the bytes [start, end).
  const auto add_between = [&](uint32_t start, uint32_t end) {
    for (; next < ranges.size() && ranges[next].byte_start < end; ++next) {
      const TextRange& range = ranges[next];
      const bool is_expanded =
          expanded != text.words.expanded_words.end() && expanded->position == next;
      const bool is_whole = range.byte_start >= start && range.byte_end <= end;
      const bool repeats = is_expanded && next > 0 && ranges[next - 1].byte_end > range.byte_start;
      if (is_expanded && is_whole)
        cut.expanded_words.push_back({static_cast<uint32_t>(cut.tokens.size()), expanded->form});
      if (is_whole || !repeats)
        add(std::max(start, range.byte_start), std::min(end, range.byte_end));
      if (range.byte_end > end) break;
      if (is_expanded) ++expanded;
    }
  };
  uint32_t done = 0;
  for (const CharacterSpan& span : spans) {
    add_between(done, span.byte_start);
    const size_t first = cut.tokens.size();
    add_between(span.byte_start, span.byte_end);
    // A regular expression may have skipped its ends, or all of it.
    if (cut.tokens.size() == first) cut.tokens.emplace_back();
    cut.tokens[first].byte_start = span.byte_start;
    cut.tokens.back().byte_end = done = span.byte_end;
  }
  add_between(done, text.text.size());
  return cut;
}

}  // namespace

std::vector<CharacterSpan> FindMisfits(const Tokenization& words,
                                       std::span<const CharacterSpan> spans) {
  std::vector<CharacterSpan> misfits;
  for (const CharacterSpan& span : spans) {
    if (!std::ranges::binary_search(words.tokens, span.byte_start, {}, &TextRange::byte_start) ||
        !std::ranges::binary_search(words.tokens, span.byte_end, {}, &TextRange::byte_end))
      misfits.push_back(span);
  }
  return misfits;
}

void LabelSpans(std::span<const CharacterSpan> spans, const Marking& marking, WordedText& text,
                Sequence& sequence) {
  text.words = CutAtSpans(text, spans);
  const std::vector<TextRange>& ranges = text.words.tokens;
  sequence.Clear();
  sequence.columns.resize(1);
  for (size_t position = 0; position < ranges.size(); ++position)
    sequence.columns[0].push_back(sequence.storage.Keep(text.WordAt(position)));
  Ragged<std::string_view>& labels = sequence.labels;
  const std::string_view outside = sequence.storage.Keep(marking.outside);
  std::string_view type_before;
  for (const CharacterSpan& span : spans) {
    for (; ranges[labels.size()].byte_start < span.byte_start; type_before = {})
      labels.AddListOf(outside);
    const size_t first = labels.size();
    size_t end = first;
    while (end < ranges.size() && ranges[end].byte_start < span.byte_end) ++end;
    // IOB1 marks a start only to part two spans of one type.
    const bool marks_start = marking.scheme != Scheme::kIob1 || span.type == type_before;
    for (size_t position = first; position < end; ++position) {
      labels.AddListOf(sequence.storage.Keep(
          marking.NameInSpan(span.type, marks_start && position == first, position + 1 == end)));
    }
    type_before = span.type;
  }
  while (labels.size() < ranges.size()) labels.AddListOf(outside);
}

}  // namespace chaintag
