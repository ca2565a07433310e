#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/scoring/scorer.h"

namespace chaintag {

// The words that have been seen lately. With each are its shared hashes, and the sum of the rows of
// its own features. A word's scores are the same whether or not it was here. For one thread; what
// it is given must outlive it.
class WordCache final : public WordMemory {
 public:
  WordCache(const Extractor& extractor, const Scorer& scorer);

  // Begins on a sequence. `scores` are those of its position 0.
  void Begin(float* scores);
  std::span<const TextHash* const> Recall(size_t column, std::span<const std::string_view> cells,
                                          size_t position) override;
  // Recall leaves its last rows on their way from memory. This adds them to the scores.
  void Finish() {
    for (Words& words : columns_) AddWaiting(words);
  }

 private:
  struct Words {
    size_t capacity = 0;
    size_t slots = 0;  // The positions that a word's row covers.
    absl::flat_hash_map<uint64_t, uint32_t> ids;
    Buffer<TextHash> hashes;
    Buffer<float> rows;  // The first is all zeros.
    // Where the rows that have yet to be added begin, between rows of zeros; and where they go.
    Buffer<uint32_t> waiting;
    float* waiting_scores = nullptr;
  };

  void Learn(size_t column, std::string_view word, size_t id);
  void AddWaiting(Words& words);

  const Extractor& extractor_;
  const Scorer& scorer_;
  std::vector<Words> columns_;
  float* scores_ = nullptr;
  Extraction extraction_;
  Buffer<Hit> hits_;
  Buffer<Strand> strands_;
  std::vector<const TextHash*> hashes_;
};

}  // namespace chaintag
