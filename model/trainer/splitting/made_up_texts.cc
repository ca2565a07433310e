#include "model/trainer/splitting/made_up_texts.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include "model/text/runs.h"

namespace chaintag {
namespace {

constexpr std::array<std::string_view, 13> kClosingMarks{",", ".",  ";", ":", "!", "?", ")",
                                                         "]", "\"", "”", "»", "…", "🙂"};
constexpr std::array<std::string_view, 5> kOpeningMarks{"(", "[", "\"", "“", "«"};
constexpr std::array<std::string_view, 4> kNumbers{"3.5", "0.25", "1,000", "12,345.67"};

WordedText OneWord(std::string_view word) {
  return {.text = std::string(word), .words = {{{.byte_end = static_cast<uint32_t>(word.size())}}}};
}

WordedText Touching(WordedText first, const WordedText& second) {
  first.words.Append(second.words, {.byte_start = static_cast<uint32_t>(first.text.size())});
  first.text += second.text;
  return first;
}

bool HasLetterOrDigit(std::string_view word) {
  while (!word.empty()) {
    if (TakeRun(word).IsAlphanumeric()) return true;
  }
  return false;
}

// Positions [first, end), none of which is expanded.
WordedText Excerpt(const WordedText& text, uint32_t first, uint32_t end) {
  WordedText excerpt;
  for (size_t position = first; position < end; ++position)
    excerpt = Touching(std::move(excerpt), OneWord(text.WordAt(position)));
  for (const Span& token : text.words.multiword_tokens) {
    if (token.start >= first && token.end <= end)
      excerpt.words.multiword_tokens.push_back({token.start - first, token.end - first});
  }
  return excerpt;
}

// The first distinct runs of words that touch, less their punctuation.
std::vector<WordedText> PhrasesOf(std::span<const WordedText> texts) {
  constexpr size_t kEnough = 150;
  constexpr size_t kMostWords = 4;
  std::vector<WordedText> phrases{OneWord("a")};
  absl::flat_hash_set<std::string> seen;
  for (const WordedText& text : texts) {
    const std::vector<TextRange>& words = text.words.tokens;
    for (uint32_t first = 0, end = 1; first < words.size() && text.words.expanded_words.empty();
         first = end++) {
      if (!HasLetterOrDigit(text.WordAt(first))) continue;
      while (end < words.size() && end - first < kMostWords &&
             words[end - 1].byte_end == words[end].byte_start && HasLetterOrDigit(text.WordAt(end)))
        ++end;
      WordedText phrase = Excerpt(text, first, end);
      if (seen.insert(phrase.text).second) phrases.push_back(std::move(phrase));
      if (phrases.size() == kEnough) return phrases;
    }
  }
  return phrases;
}

template <class Test>
bool AnyWord(std::span<const WordedText> texts, const Test& test) {
  return std::ranges::any_of(texts, [&](const WordedText& text) {
    return std::ranges::any_of(text.words.tokens,
                               [&](const TextRange& word) { return test(Slice(text.text, word)); });
  });
}

bool HasMarkBetweenDigits(const WordedText& worded) {
  const std::string& text = worded.text;
  for (size_t index = 2; index < text.size(); ++index) {
    if ((text[index - 1] == '.' || text[index - 1] == ',') &&
        absl::ascii_isdigit(text[index - 2]) && absl::ascii_isdigit(text[index]))
      return true;
  }
  return false;
}

}  // namespace

std::vector<WordedText> MakeUpTexts(std::span<const WordedText> texts) {
  constexpr size_t kPhrasesForMark = 12;
  std::vector<WordedText> phrases = PhrasesOf(texts);
  if (std::ranges::none_of(texts, HasMarkBetweenDigits))
    std::ranges::transform(kNumbers, std::back_inserter(phrases), OneWord);
  std::vector<WordedText> made_up = phrases;
  size_t next = 0;
  const auto add = [&](std::string_view mark, bool opens) {
    if (AnyWord(texts, [=](std::string_view word) {
          return opens ? word.starts_with(mark) : word.ends_with(mark);
        }))
      return;
    for (size_t count = 0; count < kPhrasesForMark; ++count) {
      const WordedText& phrase = phrases[next++ % phrases.size()];
      made_up.push_back(opens ? Touching(OneWord(mark), phrase) : Touching(phrase, OneWord(mark)));
    }
  };
  for (const std::string_view mark : kClosingMarks) add(mark, false);
  for (const std::string_view mark : kOpeningMarks) add(mark, true);
  // With this one the CRF can always label a passage of one atom.
  made_up.push_back(Touching(OneWord("{"), OneWord("}")));
  return made_up;
}

}  // namespace chaintag
