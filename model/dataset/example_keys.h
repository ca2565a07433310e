#pragma once

#include <deque>

#include "model/scoring/word_table.h"

namespace chaintag {

// A key, by its number among some others.
struct Occurrence {
  uint32_t entry;
  int32_t position;  // In its example; for a word's own key, among the word's places.
  float value;
};

// The keys of one batch of examples after another, with those of a word made only when it is new.
// An occurrence's entry is an index among the keys that were made with it, until Examples adopts
// it. For one thread; the extractor must outlive it.
class ExampleKeys {
 public:
  struct NewWords {
    Extraction keys;
    Ragged<Occurrence> occurrences;  // For each word.
    std::vector<uint64_t> digests;   // Equal for words with equal keys.
  };
  struct Words {
    Words(const Extractor& extractor, const WordColumn& of);

    const WordColumn& column;
    WordTable table;
    size_t room = 0;
    NewWords padding;
    NewWords fresh;
    std::vector<uint32_t> numbers;  // For each place, its word's among the table's.
    // For each of the table's words: what Examples knows it by, and its shared attributes.
    std::vector<uint32_t> ids{0};
    std::vector<std::string_view> texts;
    Arena storage;
  };

  explicit ExampleKeys(const Extractor& extractor);

  absl::Status Extract(const InputBatch& batch);

  const Extractor& extractor() const { return extractor_; }
  std::deque<Words>& words() { return words_; }
  const Extraction& context() const { return context_; }
  // Those of a sequence's keys that are not its words' own, in the order of their groups.
  std::span<const Occurrence> ContextOf(size_t member) const { return members_[member]; }

 private:
  void FindWords(const InputBatch& batch, Words& words);
  void DealOutContext(const BatchLayout& layout);

  const Extractor& extractor_;
  std::deque<Words> words_;
  Extraction context_;
  std::vector<std::vector<Occurrence>> members_;
};

}  // namespace chaintag
