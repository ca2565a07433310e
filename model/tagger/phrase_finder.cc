#include "model/tagger/phrase_finder.h"

#include "model/core/text.h"
#include "model/text/runs.h"

namespace chaintag {
namespace {

// Those of some phrases, alike in their first `depth` bytes, that go on with this one.
std::span<const Phrase> GoingOnWith(std::span<const Phrase> phrases, size_t depth, char byte) {
  return std::ranges::equal_range(
      phrases, int{static_cast<uint8_t>(byte)}, {}, [depth](const Phrase& phrase) {
        return depth < phrase.text.size() ? int{static_cast<uint8_t>(phrase.text[depth])} : -1;
      });
}

// Whether it is a letter or digit of a script that has spaces between its words.
bool IsInSpacedWord(std::string_view from) {
  if (from.empty()) return false;
  const CharacterRun character = TakeCharacter(from);
  return character.IsAlphanumeric() && !IsUnspaced(character.script);
}

// Cuts tokens at the ends of the matches, which are in bytes, and joins those that are one token.
class Recutter {
 public:
  Recutter(std::string_view text, bool in_code_points, const Tokenization& old)
      : text_(text),
        in_code_points_(in_code_points),
        old_(old),
        kept_at_(old.tokens.size(), kChanged) {}

  Tokenization Run(std::span<const PhraseMatch> matches, const ModelInfo& model) && {
    for (const auto& [start, end, phrase] : matches) {
      AddUpTo(start);
      const size_t first = cut_.tokens.size();
      if (!IsOneToken(*phrase, model)) AddUpTo(end);
      if (cut_.tokens.size() == first) AddPiece(start, end);
      done_ = end;
    }
    AddUpTo(text_.size());
    for (const Span& token : old_.multiword_tokens) {
      const auto own = std::span(kept_at_).subspan(token.start, token.end - token.start);
      if (!std::ranges::contains(own, kChanged))
        cut_.multiword_tokens.push_back({own.front(), own.back() + 1});
    }
    for (const ExpandedWord& word : old_.expanded_words) {
      if (kept_at_[word.position] != kChanged)
        cut_.expanded_words.push_back({kept_at_[word.position], word.form});
    }
    return std::move(cut_);
  }

 private:
  static constexpr uint32_t kChanged = UINT32_MAX;

  void AddUpTo(uint32_t end) {
    for (; next_ < old_.tokens.size() && old_.tokens[next_].byte_start < end; ++next_) {
      const TextRange& token = old_.tokens[next_];
      if (token.byte_start >= done_ && token.byte_end <= end) {
        kept_at_[next_] = cut_.tokens.size();
        cut_.tokens.push_back(token);
        continue;
      }
      // The words of a multiword token may all have one range.
      const uint32_t start = std::max(
          {token.byte_start, done_, cut_.tokens.empty() ? 0 : cut_.tokens.back().byte_end});
      if (start < std::min(end, token.byte_end)) AddPiece(start, std::min(end, token.byte_end));
      if (token.byte_end > end) break;
    }
    done_ = end;
  }

  void AddPiece(uint32_t start, uint32_t end) {
    const std::string_view piece = TrimSpace(text_.substr(start, end - start));
    if (piece.empty()) return;
    start = piece.data() - text_.data();
    end = start + piece.size();
    cut_.tokens.push_back({OffsetOf(start), OffsetOf(end), start, end});
  }

  // For bytes in rising order.
  uint32_t OffsetOf(uint32_t byte) {
    if (!in_code_points_) return byte;
    code_points_ += CountCodePoints(text_.substr(counted_, byte - counted_));
    counted_ = byte;
    return code_points_;
  }

  const std::string_view text_;
  const bool in_code_points_;
  const Tokenization& old_;
  std::vector<uint32_t> kept_at_;
  Tokenization cut_;
  size_t next_ = 0;
  uint32_t done_ = 0;
  uint32_t counted_ = 0;
  uint32_t code_points_ = 0;
};

void CountInPositions(std::span<const TextRange> tokens, std::vector<PhraseMatch>& matches) {
  for (PhraseMatch& match : matches) {
    for (uint32_t* end : {&match.start, &match.end})
      *end = std::ranges::lower_bound(tokens, *end, {}, &TextRange::byte_start) - tokens.begin();
  }
}

}  // namespace

bool IsOneToken(const Phrase& phrase, const ModelInfo& model) {
  return model.input.tokenizer != Tokenizer::kCharacters &&
         (phrase.type.empty() || model.labels.scheme() == Scheme::kNone);
}

PhraseMatch PhraseFinder::LongestAt(std::string_view text, uint32_t start,
                                    std::span<const Phrase> phrases, bool is_raw) const {
  PhraseMatch longest{start, start, nullptr};
  for (size_t index = start, depth = 0; index < text.size() && !phrases.empty();) {
    size_t next = index;
    if (IsSpace(NextCodePoint(text, next))) {
      // A segmenter never runs a word across white space.
      if (depth == 0 || model_.IsSegmenter()) break;
      const std::string_view before = LastCodePoints(text.substr(0, index), 1);
      for (index = next; index < text.size() && IsSpace(NextCodePoint(text, next));) index = next;
      const std::span<const Phrase> spaced = GoingOnWith(phrases, depth, ' ');
      // Tokens do not say whether a space lay beside their punctuation.
      if (spaced.empty() && !is_raw &&
          !(IsInSpacedWord(before) && IsInSpacedWord(text.substr(index))))
        continue;
      phrases = spaced;
      ++depth;
      continue;
    }
    for (; index < next; ++index) phrases = GoingOnWith(phrases, depth++, text[index]);
    if (!phrases.empty() && phrases[0].text.size() == depth && is_boundary_[index])
      longest = {start, static_cast<uint32_t>(index), phrases.data()};
  }
  return longest;
}

std::vector<PhraseMatch> PhraseFinder::Find(std::string_view text,
                                            std::span<const TextRange> tokens, bool is_raw) {
  is_boundary_.assign(text.size() + 1, false);
  if (is_raw && (tokens.empty() || model_.input.tokenizer != Tokenizer::kCharacters)) {
    bool was_in_word = false;
    for (std::string_view rest = text; !rest.empty();) {
      const size_t at = text.size() - rest.size();
      const CharacterRun character = TakeCharacter(rest);
      const bool is_in_word = character.IsAlphanumeric() && !IsUnspaced(character.script);
      is_boundary_[at] = !std::exchange(was_in_word, is_in_word) || !is_in_word;
    }
    is_boundary_.back() = true;
  }
  for (const TextRange& token : tokens)
    is_boundary_[token.byte_start] = is_boundary_[token.byte_end] = true;
  std::vector<PhraseMatch> matches;
  for (uint32_t start = 0; start < text.size();) {
    PhraseMatch longest{start, start, nullptr};
    for (size_t list = 0; is_boundary_[start] && list < lists_.size(); ++list)
      longest = std::ranges::max(longest, LongestAt(text, start, lists_[list]->all(), is_raw), {},
                                 &PhraseMatch::end);
    if (longest.phrase != nullptr) matches.push_back(longest);
    start = std::max(start + 1, longest.end);
  }
  return matches;
}

void PhraseFinder::KeepWhole(std::string_view text, std::vector<TextRange>& sentences) {
  const std::vector<PhraseMatch> matches = Find(text, {}, true);
  std::vector<TextRange> joined;
  for (const TextRange& sentence : sentences) {
    const auto match =
        std::ranges::upper_bound(matches, sentence.byte_start, {}, &PhraseMatch::end);
    if (joined.empty() || match == matches.end() || match->start >= sentence.byte_start)
      joined.push_back(sentence);
    joined.back().end = sentence.end;
    joined.back().byte_end = sentence.byte_end;
  }
  sentences = std::move(joined);
}

std::vector<PhraseMatch> PhraseFinder::FindInTokens(const Column& tokens) {
  std::string text;
  std::vector<TextRange> ranges;
  for (const std::string_view token : tokens) {
    if (!ranges.empty() && model_.input.tokenizer != Tokenizer::kCharacters) text += ' ';
    const auto start = static_cast<uint32_t>(text.size());
    ranges.push_back(
        {.byte_start = start, .byte_end = static_cast<uint32_t>((text += token).size())});
  }
  std::vector<PhraseMatch> matches = Find(text, ranges, false);
  CountInPositions(ranges, matches);
  std::erase_if(matches, [](const PhraseMatch& match) { return match.start == match.end; });
  return matches;
}

std::vector<PhraseMatch> PhraseFinder::FindInText(std::string_view text, bool in_code_points,
                                                  Tokenization& words, bool& has_changed) {
  if (words.tokens.empty()) return {};
  std::vector<PhraseMatch> matches = Find(text, words.tokens, true);
  has_changed = !matches.empty() && model_.input.tokenizer != Tokenizer::kCharacters;
  if (has_changed) words = Recutter(text, in_code_points, words).Run(matches, model_);
  CountInPositions(words.tokens, matches);
  return matches;
}

}  // namespace chaintag
