#include "model/trainer/occurrence_index.h"

#include <bit>
#include <numeric>

namespace chaintag {

// Calls visit(entry, located), where words are numbered after the entries. A word's own keys follow
// its first occurrence.
template <class Visit>
void OccurrenceIndex::EachOccurrence(const TrainingData& data, std::span<const size_t> training,
                                     const Visit& visit) const {
  const Examples& examples = data.examples;
  std::vector<bool> is_met(words_.size());
  for (uint32_t first = gap_; const size_t index : training) {
    const Example& example = examples[index];
    for (size_t column = 0, first_word = 0;
         const Vocabulary& vocabulary : examples.vocabularies()) {
      uint32_t place = first - data.extractor.margin() + vocabulary.first_offset;
      for (const uint32_t id : examples.WordsOf(example, column++)) {
        const size_t word = first_word + id;
        visit(entry_count_ + word, Located{place++, 1});
        if (is_met[word]) continue;
        is_met[word] = true;
        for (const auto [entry, slot, value] : vocabulary.words[id])
          visit(entry, Located{words_[word].first_slot + slot, value});
      }
      first_word += vocabulary.words.size();
    }
    for (const auto [entry, position, value] : example.occurrences)
      visit(entry, Located{first + position, value});
    first += example.length + gap_;
  }
}

OccurrenceIndex::OccurrenceIndex(const TrainingData& data, const Split& split)
    : entry_count_(data.examples.entries().size()), gap_(2 * data.extractor.margin() + 1) {
  std::vector<size_t> training = split.training;
  if (split.is_rehearsal)
    training.insert(training.end(), split.held_out.begin(), split.held_out.end());
  for (uint32_t slot = 0; const Vocabulary& vocabulary : data.examples.vocabularies()) {
    const auto width = static_cast<uint32_t>(vocabulary.width);
    for (size_t word = 0; word < vocabulary.words.size(); ++word, slot += width)
      words_.push_back({slot, width});
  }
  // A counting sort. Each start counts its entry's occurrences, then moves to its place, then
  // rises.
  starts_.assign(entry_count_ + words_.size() + 2, 0);
  entries_.reserve(entry_count_);
  EachOccurrence(data, training, [&](size_t entry, Located /*located*/) {
    if (starts_[entry + 2]++ == 0 && entry < entry_count_) entries_.push_back(entry);
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  located_.resize(starts_.back());
  EachOccurrence(data, training,
                 [&](size_t entry, Located located) { located_[starts_[entry + 1]++] = located; });
  OrderEntries(data);

  places_.reserve(data.training_positions + (training.size() + 1) * gap_);
  places_.resize(gap_);
  for (size_t number = 0; const size_t index : training) {
    const Example& example = data.examples[index];
    const bool is_held_out = number++ >= split.training.size();
    for (size_t position = 0; position < example.length; ++position) {
      const std::span<const Label> labels = data.examples.LabelsAt(example, position);
      if (labels.size() > 1) label_lists_.push_back(labels.data());
      places_.push_back(
          {labels.size() == 1 ? labels[0] : static_cast<Label>(label_lists_.size() - 1),
           static_cast<uint16_t>(labels.size()), example.weight > 0, is_held_out, example.weight});
    }
    places_.resize(places_.size() + gap_);
  }
}

// By the number of bits in the count of the rows that a pass adds for it.
void OccurrenceIndex::OrderEntries(const TrainingData& data) {
  constexpr size_t kClasses = 65;
  Buffer<size_t> counts(entry_count_, 0);
  for (size_t word = 0; const Vocabulary& vocabulary : data.examples.vocabularies()) {
    for (size_t id = 0; id < vocabulary.words.size(); ++id, ++word) {
      for (const Occurrence& own : vocabulary.words[id]) counts[own.entry] += OfWord(word).size();
    }
  }
  const auto class_of = [&](uint32_t entry) {
    return std::countl_zero(std::max(counts[entry], OfEntry(entry).size()));
  };
  std::array<size_t, kClasses> firsts{};
  for (const uint32_t entry : entries_) ++firsts[class_of(entry)];
  std::exclusive_scan(firsts.begin(), firsts.end(), firsts.begin(), size_t{0});
  Buffer<uint32_t> ordered(entries_.size());
  for (const uint32_t entry : entries_) ordered[firsts[class_of(entry)]++] = entry;
  entries_ = std::move(ordered);
}

}  // namespace chaintag
