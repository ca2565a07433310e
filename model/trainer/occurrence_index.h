#pragma once

#include <span>

#include "model/dataset/training_data.h"

namespace chaintag {

// Where each entry and each word occurs in the examples that will be trained on. Their positions
// lie end to end, with a gap between examples that no row can bridge.
class OccurrenceIndex {
 public:
  struct Place {
    Label label = 0;  // If there are several, the number of their list.
    uint16_t label_count = 0;
    bool inside = false;
    bool is_held_out = false;
    float weight = 0;
  };
  // Of its row's first slot. For a word's own key, that is a slot of the word, and the slots of all
  // words are numbered one after another.
  struct Located {
    uint32_t place;
    float value;
  };
  struct Word {
    uint32_t first_slot;
    uint32_t width;
  };

  OccurrenceIndex(const TrainingData& data, const Split& split);

  std::span<const Place> places() const { return places_; }
  std::span<const Label> LabelsAt(size_t at) const {
    const Place& place = places_[at];
    return {place.label_count > 1 ? label_lists_[place.label] : &place.label, place.label_count};
  }

  // Those that occur, with the commonest first, so that their rows end up together in the cache.
  // Rare ones follow in the order in which a pass meets them.
  std::span<const uint32_t> entries() const { return entries_; }
  std::span<const Located> OfEntry(size_t entry) const {
    return {located_.data() + starts_[entry], located_.data() + starts_[entry + 1]};
  }
  // Those of all columns.
  std::span<const Word> words() const { return words_; }
  std::span<const Located> OfWord(size_t word) const { return OfEntry(entry_count_ + word); }

  size_t size() const { return located_.size(); }

 private:
  template <class Visit>
  void EachOccurrence(const TrainingData& data, std::span<const size_t> training,
                      const Visit& visit) const;
  void OrderEntries(const TrainingData& data);

  const size_t entry_count_;
  const size_t gap_;
  Buffer<Place> places_;
  std::vector<const Label*> label_lists_;
  std::vector<Word> words_;
  Buffer<uint32_t> entries_;
  Buffer<size_t> starts_;
  Buffer<Located> located_;
};

}  // namespace chaintag
