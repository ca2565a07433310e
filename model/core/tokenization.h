#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace chaintag {

// Where a token lies in raw text, in code points and in UTF-8 bytes. Ends are exclusive.
struct TextRange {
  uint32_t start = 0;
  uint32_t end = 0;
  uint32_t byte_start = 0;
  uint32_t byte_end = 0;
};

inline std::string_view Slice(std::string_view text, const TextRange& range) {
  return text.substr(range.byte_start, range.byte_end - range.byte_start);
}

// Positions [start, end) that form one entity, chunk, word or sentence. Its type is that of its
// labels.
struct Span {
  uint32_t start = 0;
  uint32_t end = 0;
  float confidence = 0;  // Set when the result has confidence.
};

// A word that is no substring of the text, such as the `de` of `del`.
struct ExpandedWord {
  uint32_t position = 0;
  std::string form;
};

// How a raw text falls into positions. Each list is in the order of the text.
struct Tokenization {
  std::vector<TextRange> tokens = {};  // An expanded word has the range of all that it came from.
  std::vector<Span> multiword_tokens = {};  // The words that are written as one: `do` and `n't`.
  std::vector<ExpandedWord> expanded_words = {};

  // The word at a position, as the model reads it.
  std::string_view WordAt(std::string_view text, size_t position) const {
    const auto found =
        std::partition_point(expanded_words.begin(), expanded_words.end(),
                             [=](const ExpandedWord& word) { return word.position < position; });
    return found != expanded_words.end() && found->position == position
               ? std::string_view(found->form)
               : Slice(text, tokens[position]);
  }

  // Adds the words of a text that stands at `place` in this one.
  void Append(const Tokenization& next, const TextRange& place) {
    const auto first = static_cast<uint32_t>(tokens.size());
    for (const TextRange& range : next.tokens) {
      tokens.push_back({place.start + range.start, place.start + range.end,
                        place.byte_start + range.byte_start, place.byte_start + range.byte_end});
    }
    for (const Span& token : next.multiword_tokens)
      multiword_tokens.push_back({first + token.start, first + token.end});
    for (const ExpandedWord& word : next.expanded_words)
      expanded_words.push_back({first + word.position, word.form});
  }

  // Keeps the memory.
  void Clear() {
    tokens.clear();
    multiword_tokens.clear();
    expanded_words.clear();
  }
};

// The stretch of raw text that a span covers.
inline TextRange RangeOf(const Span& span, const Tokenization& words) {
  const TextRange& first = words.tokens[span.start];
  const TextRange& last = words.tokens[span.end - 1];
  return {first.start, last.end, first.byte_start, last.byte_end};
}

}  // namespace chaintag
