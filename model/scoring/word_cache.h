#pragma once

#include "model/core/memory_meter.h"
#include "model/features/word_key.h"
#include "model/scoring/scorer.h"

namespace chaintag {

// The words that have been seen lately. With each are its shared hashes, and the sum of the rows of
// its own features. A word's scores are the same whether or not it was here. For one thread; what
// it is given must outlive it.
class WordCache final : public WordMemory {
 public:
  // It holds fewer words if the meter allows it no more.
  WordCache(const Extractor& extractor, const Scorer& scorer, MemoryMeter* meter = nullptr);

  // Begins on a sequence. `scores` are those of its position 0.
  void Begin(float* scores, size_t length);
  void Recall(size_t column, std::span<const std::string_view> cells,
              std::span<TextHash* const> shared) override;
  // Recall leaves its last rows on their way from memory. This adds them to the scores.
  void Finish() {
    for (Words& words : columns_) AddWaiting(words);
  }

 private:
  // A word's record is its key, its shared hashes, and then its scores for each position that its
  // features cover. They lie together, since the time goes on fetching them.
  struct Words {
    size_t capacity = 0;
    size_t record_size = 0;
    size_t scores_start = 0;
    size_t room = 0;        // For this many records, and at most the capacity and one.
    Buffer<float> records;  // The first is all zeros.
    // Where records begin, or 0. Each is at its home, or the next free place.
    Buffer<uint32_t> table;

    // The records whose scores have yet to be added, between records of zeros.
    Buffer<uint32_t> waiting;
    std::vector<Strand> strands;
    size_t waiting_position = 0;
    size_t waiting_count = 0;
    int first_position = 0;

    size_t BytesFor(size_t count) const;
    WordKey KeyAt(uint32_t record) const;
    uint32_t& PlaceOf(const WordKey& key);
  };

  void MakeRoom(size_t count, Words& words);
  uint32_t FindOrLearn(size_t column, std::string_view word, const WordKey& key);
  void AddWaiting(Words& words);

  const Extractor& extractor_;
  const Scorer& scorer_;
  MemoryClaim claim_;
  std::vector<Words> columns_;
  float* scores_ = nullptr;
  size_t length_ = 0;
  Extraction extraction_;
  Buffer<Hit> hits_;
  Buffer<float> own_scores_;
  std::vector<TextHash> shared_;
};

}  // namespace chaintag
