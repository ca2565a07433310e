#include "model/dataset/lexicon.h"

#include <algorithm>
#include <numeric>

#include "model/core/text.h"
#include "model/features/tokenizer.h"
#include "model/features/word_list.h"

namespace chaintag {
namespace {

// The value of a span that has no type: the least count of its band, and its length.
std::string BandOf(size_t count, size_t length) {
  constexpr size_t kLongest = 8;
  return {count >= 5   ? '5'
          : count >= 2 ? '2'
                       : '1',
          '/', static_cast<char>('0' + std::min(length, kLongest))};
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
    TextHash hash = kEmptyText;
    for (size_t position = span.start; position < span.end; ++position)
      hash = hash.FollowedBy(HashText(tokens[position])).FollowedBy(HashText("\n"));
    const auto [number, is_new] = numbers_.try_emplace(hash.id, entries_.size());
    if (is_new) {
      std::string& text =
          entries_.emplace_back(Entry{std::string(tokens[span.start]), length}).text;
      for (size_t position = span.start + 1; position < span.end; ++position)
        (text += characters ? "" : " ") += tokens[position];
      // A token with white space in it could not be found again.
      Tokenize(characters ? Tokenizer::kCharacters : Tokenizer::kWhitespace, text, read_back);
      if (!std::ranges::equal(read_back, std::span(tokens).subspan(span.start, length)))
        text.clear();
    }
    std::vector<Mentions>& types = entries_[number->second].types;
    const std::string_view type = info.labels.TypeOf(labels[span.start]);
    auto found = std::ranges::lower_bound(types, type, {}, &Mentions::type);
    if (found == types.end() || found->type != type) found = types.insert(found, {type});
    ++found->by_fold[fold];
  }
}

void Lexicon::Seal() {
  numbers_ = decltype(numbers_)();
  std::erase_if(entries_, [](const Entry& entry) { return entry.text.empty(); });
  std::ranges::sort(entries_, {}, &Entry::text);
}

std::string Lexicon::Text(std::optional<size_t> hidden_fold) const {
  std::string text;
  const auto add = [&](std::string_view entry, std::string_view type) {
    text.append(entry).append(type.empty() ? "" : "\t").append(type).append("\n");
  };
  for (const Entry& entry : entries_) {
    size_t mentions = 0;
    size_t most_shown = 0;
    std::string_view commonest;
    for (const auto& [type, by_fold] : entry.types) {
      const size_t all = std::accumulate(by_fold.begin(), by_fold.end(), size_t{0});
      const size_t shown = all - (hidden_fold ? by_fold[*hidden_fold] : 0);
      mentions += all;
      if (shown > most_shown) std::tie(most_shown, commonest) = std::pair(shown, type);
    }
    // The earlier model may have been trained on this very data. Its entry stands only if it was
    // not, since this has too few of them.
    const auto earlier = inherited_.find(entry.text);
    const bool has_type = !entry.types[0].type.empty();
    if (!has_type && earlier != inherited_.end() &&
        earlier->second > BandOf(mentions, entry.length)) {
      add(entry.text, earlier->second);
    } else if (most_shown != 0) {
      add(entry.text, has_type ? std::string(commonest) : BandOf(most_shown, entry.length));
    }
  }
  for (const auto& [entry, value] : inherited_) {
    if (!std::ranges::binary_search(entries_, entry, {}, &Entry::text)) add(entry, value);
  }
  return text;
}

}  // namespace chaintag
