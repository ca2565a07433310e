#include "model/dataset/lexicon.h"

#include <algorithm>

#include "model/core/text.h"
#include "model/features/tokenizer.h"
#include "model/features/word_list.h"

namespace chaintag {
namespace {

// The value of a span that has no type: the least count of its band, and its length.
std::string BandOf(size_t count, size_t length) {
  constexpr size_t kLongest = 8;
  return fmt::format("{}/{}", count >= 5 ? 5 : count >= 2 ? 2 : 1, std::min(length, kLongest));
}

}  // namespace

Lexicon::Lexicon(std::string_view inherited) {
  while (!inherited.empty()) {
    std::string_view line = TakeUntil(inherited, '\n');
    const std::string entry(TakeUntil(line, '\t'));
    inherited_[entry] = line;
  }
}

void Lexicon::Add(const Examples& examples, size_t index, size_t fold, const Column& tokens,
                  const ModelInfo& info) {
  const Example& example = examples[index];
  std::vector<Label> labels;
  for (size_t position = 0; position < example.length; ++position) {
    const std::span<const Label> own = examples.LabelsAt(example, position);
    if (own.size() != 1) return;
    labels.push_back(own[0]);
  }
  std::vector<Span> spans;
  info.labels.FindSpans(labels, spans);
  const bool characters = info.input.tokenizer == Tokenizer::kCharacters;
  Column read_back;
  for (const Span& span : spans) {
    const size_t length = span.end - span.start;
    if (length > kMaxTokensInEntry) continue;
    std::string entry(tokens[span.start]);
    for (size_t position = span.start + 1; position < span.end; ++position)
      (entry += characters ? "" : " ") += tokens[position];
    // A token with white space in it could not be found again.
    Tokenize(characters ? Tokenizer::kCharacters : Tokenizer::kWhitespace, entry, read_back);
    if (!std::equal(read_back.begin(), read_back.end(), &tokens[span.start],
                    &tokens[span.start] + length))
      continue;
    entries_[entry].push_back({fold, length, std::string(info.labels.TypeOf(labels[span.start]))});
  }
}

std::string Lexicon::Text(std::optional<size_t> hidden_fold) const {
  std::string text;
  const auto add = [&](std::string_view entry, std::string_view type) {
    text.append(entry).append(type.empty() ? "" : "\t").append(type).append("\n");
  };
  std::map<std::string_view, size_t> counts;
  for (const auto& [entry, mentions] : entries_) {
    // The earlier model may have been trained on this very data. Its entry stands only if it was
    // not, since this has too few of them.
    const auto earlier = inherited_.find(entry);
    const size_t length = mentions[0].length;
    const bool has_type = !mentions[0].type.empty();
    if (!has_type && earlier != inherited_.end() &&
        earlier->second > BandOf(mentions.size(), length)) {
      add(entry, earlier->second);
      continue;
    }
    counts.clear();
    for (const Mention& mention : mentions) {
      if (mention.fold != hidden_fold) ++counts[mention.type];
    }
    const auto commonest =
        std::max_element(counts.begin(), counts.end(),
                         [](const auto& a, const auto& b) { return a.second < b.second; });
    if (commonest != counts.end())
      add(entry, has_type ? std::string(commonest->first) : BandOf(commonest->second, length));
  }
  for (const auto& [entry, value] : inherited_) {
    if (!entries_.contains(entry)) add(entry, value);
  }
  return text;
}

}  // namespace chaintag
