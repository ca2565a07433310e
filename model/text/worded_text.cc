#include "model/text/worded_text.h"

#include <unicode/uchar.h>

#include "model/core/text.h"

namespace chaintag {
namespace {

// What the text has in one piece: a word, or a multiword token.
using Token = MultiwordRow;

std::vector<Token> TokensOf(const Record& record) {
  const Column& words = record.sequence.columns[0];
  std::vector<Token> tokens;
  auto row = record.clues.multiwords.begin();
  const auto rows_end = record.clues.multiwords.end();
  for (uint32_t position = 0; position < words.size(); position += tokens.back().count) {
    while (row != rows_end && row->first < position) ++row;
    const bool is_multiword = row != rows_end && row->first == position && row->count > 1 &&
                              row->count <= words.size() - position;
    tokens.push_back(is_multiword ? *row : Token{position, 1, words[position]});
  }
  return tokens;
}

void AddToken(const Token& token, size_t start, const Column& words, Tokenization& out) {
  const auto add = [&](size_t size) {
    out.tokens.push_back({.byte_start = static_cast<uint32_t>(start),
                          .byte_end = static_cast<uint32_t>(start + size)});
  };
  if (token.count == 1) return add(token.form.size());
  out.multiword_tokens.push_back({token.first, token.first + token.count});
  const auto own = std::span(words).subspan(token.first, token.count);
  std::string joined;
  for (const std::string_view word : own) joined += word;
  const bool is_expanded = joined != token.form;
  for (uint32_t position = token.first; const std::string_view word : own) {
    add(is_expanded ? token.form.size() : word.size());
    if (is_expanded) out.expanded_words.push_back({position++, std::string(word)});
    start += is_expanded ? 0 : word.size();
  }
}

// Fails unless the text is the tokens and white space.
bool FindTokens(std::string_view text, std::span<const Token> tokens, const Column& words,
                Tokenization& out) {
  size_t index = 0;
  for (const Token& token : tokens) {
    while (!text.substr(index).starts_with(token.form)) {
      if (index == text.size() || !IsSpace(NextCodePoint(text, index))) return false;
    }
    AddToken(token, index, words, out);
    index += token.form.size();
  }
  return TrimSpace(text.substr(index)).empty();
}

// Chinese and Japanese put no space between sentences.
bool EndsWide(std::string_view text) {
  size_t index = 0;
  const int width =
      u_getIntPropertyValue(NextCodePoint(LastCodePoints(text, 1), index), UCHAR_EAST_ASIAN_WIDTH);
  return (width == U_EA_WIDE || width == U_EA_FULLWIDTH) && !text.contains(' ');
}

}  // namespace

WordedText WordedTextOf(const Record& record) {
  const TextClues& clues = record.clues;
  const Column& words = record.sequence.columns[0];
  const std::vector<Token> tokens = TokensOf(record);
  WordedText worded;
  if (clues.text && FindTokens(*clues.text, tokens, words, worded.words)) {
    worded.text = *clues.text;
    worded.is_original = true;
    return worded;
  }
  worded.words.Clear();
  worded.is_original = !clues.unspaced.empty();
  for (const Token& token : tokens) {
    if (token.first != 0 &&
        !std::binary_search(clues.unspaced.begin(), clues.unspaced.end(), token.first))
      worded.text += ' ';
    AddToken(token, worded.text.size(), words, worded.words);
    worded.text += token.form;
  }
  return worded;
}

WordedText Concatenate(std::span<const WordedText> texts) {
  WordedText whole;
  for (size_t index = 0; index < texts.size(); ++index) {
    const WordedText& next = texts[index];
    if (!whole.text.empty() && !EndsWide(texts[index - 1].text)) whole.text += ' ';
    const auto bytes = static_cast<uint32_t>(whole.text.size());
    whole.text += next.text;
    whole.words.Append(next.words, {.byte_start = bytes});
  }
  return whole;
}

}  // namespace chaintag
