#include "model/text/alignment.h"

#include "model/text/runs.h"

namespace chaintag {
namespace {

using Pairs = std::vector<std::pair<size_t, size_t>>;

// One side's words, and how far they have been aligned.
struct Side {
  struct Word {
    uint32_t start;  // Of its whole token.
    uint32_t end;
    bool in_multiword;
  };

  explicit Side(const Tokenization& all) : tokenization(all) {
    for (const TextRange& range : all.tokens)
      words.push_back({range.byte_start, range.byte_end, false});
    for (const Span& token : all.multiword_tokens) {
      const TextRange range = RangeOf(token, all);
      std::fill(&words[token.start], words.data() + token.end,
                Word{range.byte_start, range.byte_end, true});
    }
  }

  bool IsDone() const { return next == words.size(); }
  const Word& Next() const { return words[next]; }
  // A multiword token that only overlaps the stretch is part of it.
  bool IsPast(uint32_t end) const {
    return IsDone() || (Next().in_multiword ? Next().start >= end : Next().end > end);
  }
  std::vector<std::string> FormsFrom(size_t first, std::string_view text) const {
    std::vector<std::string> forms;
    for (size_t position = first; position < next; ++position)
      forms.push_back(Folded(tokenization.WordAt(text, position)));
    return forms;
  }

  const Tokenization& tokenization;
  std::vector<Word> words;
  size_t next = 0;
};

Pairs CommonSubsequence(const std::vector<std::string>& first,
                        const std::vector<std::string>& second) {
  // No language's tokens come near this.
  constexpr size_t kMostCells = 10'000;
  if (first.size() * second.size() > kMostCells) return {};
  const size_t width = second.size() + 1;
  std::vector<uint32_t> longest((first.size() + 1) * width);
  for (size_t i = first.size(); i-- > 0;) {
    for (size_t j = second.size(); j-- > 0;) {
      longest[i * width + j] = first[i] == second[j] ? longest[(i + 1) * width + j + 1] + 1
                                                     : std::max(longest[(i + 1) * width + j],
                                                                longest[i * width + j + 1]);
    }
  }
  Pairs pairs;
  for (size_t i = 0, j = 0; i < first.size() && j < second.size();) {
    if (first[i] == second[j]) {
      pairs.emplace_back(i++, j++);
    } else {
      ++(longest[i * width + j] == longest[(i + 1) * width + j] ? i : j);
    }
  }
  return pairs;
}

// The next word of a side is in a multiword token. Takes all words that it overlaps, and they do.
void AlignStretch(std::string_view text, Side& known, Side& found, Pairs& pairs) {
  const Side::Word lead = known.Next().in_multiword ? known.Next() : found.Next();
  for (Side* side : {&known, &found}) {
    if (!side->Next().in_multiword && side->Next().start < lead.start) ++side->next;
  }
  const size_t first_known = known.next;
  const size_t first_found = found.next;
  for (uint32_t end = lead.end; !known.IsPast(end) || !found.IsPast(end);) {
    Side& side = !known.IsDone() && (found.IsDone() || known.Next().start <= found.Next().start)
                     ? known
                     : found;
    if (side.Next().in_multiword) end = std::max(end, side.Next().end);
    ++side.next;
  }
  for (const auto& [i, j] :
       CommonSubsequence(known.FormsFrom(first_known, text), found.FormsFrom(first_found, text)))
    pairs.emplace_back(first_known + i, first_found + j);
}

}  // namespace

Pairs AlignWords(std::string_view text, const Tokenization& known, const Tokenization& found) {
  Side first(known);
  Side second(found);
  Pairs pairs;
  while (!first.IsDone() && !second.IsDone()) {
    const Side::Word& a = first.Next();
    const Side::Word& b = second.Next();
    if (a.in_multiword || b.in_multiword) {
      AlignStretch(text, first, second, pairs);
    } else if (a.start == b.start && a.end == b.end) {
      pairs.emplace_back(first.next++, second.next++);
    } else {
      ++(a.start <= b.start ? first : second).next;
    }
  }
  return pairs;
}

}  // namespace chaintag
