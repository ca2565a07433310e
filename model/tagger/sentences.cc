#include "model/tagger/sentences.h"

namespace chaintag {
namespace {

bool HoldsEmptyLine(std::string_view gap) {
  return gap.size() > 1 && (std::count(gap.begin(), gap.end(), '\n') > 1 ||
                            std::count(gap.begin(), gap.end(), '\r') > 1 || gap.contains("\u2029"));
}

// Moves each item to the end of `whole`, and adjusts it there.
template <class Item, class Adjust>
void AppendEach(std::vector<Item>& items, std::vector<Item>& whole, const Adjust& adjust) {
  for (Item& item : items) adjust(whole.emplace_back(std::move(item)));
}

}  // namespace

void DescribeForSentences(std::string_view text, const Tokenization& words, Sequence& sequence) {
  sequence.Clear();
  sequence.columns.resize(kSentenceColumns);
  for (size_t position = 0; position < words.tokens.size(); ++position) {
    const bool is_spaced =
        position == 0 || words.tokens[position - 1].byte_end < words.tokens[position].byte_start;
    sequence.columns[0].push_back(words.WordAt(text, position));
    sequence.columns[1].emplace_back(is_spaced ? "_" : "+");
  }
}

SentenceSplitter::SentenceSplitter(const std::shared_ptr<const CompiledModel>& crf,
                                   size_t most_words, MemoryMeter* meter)
    : start_(crf->info().labels.Find(kStartsSentence)),
      tagger_(crf, {.positions = most_words}, meter) {}

absl::Status SentenceSplitter::Split(std::string_view text, const Tokenization& words,
                                     std::vector<TextRange>& sentences,
                                     const std::stop_token& stop) {
  DescribeForSentences(text, words, sequence_);
  tagger_.Tag(sequence_, {.spans = false}, result_, stop);
  CHAINTAG_TRY(result_.status);
  sentences.clear();
  auto multiword = words.multiword_tokens.begin();
  for (size_t position = 0; position < words.tokens.size(); ++position) {
    const TextRange& word = words.tokens[position];
    if (multiword != words.multiword_tokens.end() && multiword->end == position) ++multiword;
    const bool is_tied = multiword != words.multiword_tokens.end() && multiword->start < position;
    if (position == 0 ||
        (!is_tied && (result_.labels[position] == start_ ||
                      HoldsEmptyLine(Slice(text, {.byte_start = sentences.back().byte_end,
                                                  .byte_end = word.byte_start}))))) {
      sentences.push_back(word);
    }
    sentences.back().end = word.end;
    sentences.back().byte_end = word.byte_end;
  }
  return absl::OkStatus();
}

void AppendSentence(const TextRange& place, Result& sentence, Result& whole) {
  if (sentence.labels.empty()) return;
  const auto first = static_cast<uint32_t>(whole.labels.size());
  const auto as_it_is = [](const auto& /*item*/) {};
  const auto shift = [first](Span& span) {
    span.start += first;
    span.end += first;
  };
  AppendEach(sentence.labels, whole.labels, as_it_is);
  whole.sentences.push_back({first, static_cast<uint32_t>(whole.labels.size())});
  whole.Append(sentence, place);
  AppendEach(sentence.spans, whole.spans, shift);
  AppendEach(sentence.confidence, whole.confidence, as_it_is);
  AppendEach(sentence.explanations, whole.explanations, as_it_is);
  AppendEach(sentence.marginals.ends, whole.marginals.ends,
             [before = whole.marginals.items.size()](size_t& end) { end += before; });
  AppendEach(sentence.marginals.items, whole.marginals.items, as_it_is);
  // The sentences are independent, so their probabilities multiply.
  if (sentence.log_probability) {
    whole.log_probability = whole.log_probability.value_or(0) + *sentence.log_probability;
    whole.log_partition = whole.log_partition.value_or(0) + sentence.log_partition.value_or(0);
  }
}

}  // namespace chaintag
