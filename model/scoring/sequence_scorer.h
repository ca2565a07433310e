#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/scoring/scorer.h"

namespace chaintag {

// Makes the lattice of one sequence after another. Scratch space for one thread; what it is given
// must outlive it.
class SequenceScorer final : private WordMemory {
 public:
  SequenceScorer(const Extractor& extractor, const Scorer& scorer, const Weights& weights);

  // `blank_row` is the scorer's own, plus any further bias. The lattice holds until the next call.
  absl::StatusOr<Lattice> Score(const FeatureInput& input, std::span<const float> vectors,
                                std::span<const float> blank_row);

  // The lattice's scores at a position, for ruling labels out.
  float* StatesAt(size_t position) {
    return &states_[(scorer_.margin() + position) * scorer_.stride()];
  }

 private:
  // The words of one column that have been seen lately. With each are its shared hashes, and the
  // sum of the rows of its own features. A word's scores are the same whether or not it was here.
  struct Words {
    size_t capacity = 0;
    int first_position = 0;
    size_t slots = 0;
    size_t row_size = 0;
    absl::flat_hash_map<uint64_t, uint32_t> ids;
    Buffer<TextHash> hashes;
    Buffer<float> rows;  // The first is all zeros.
    // Rows that are on their way from memory, and have yet to be added: where they begin, between
    // rows of zeros, and the position of the first.
    Buffer<uint32_t> waiting;
    size_t waiting_from = 0;
  };

  std::span<const TextHash* const> Recall(size_t column, std::span<const std::string_view> cells,
                                          size_t position) override;
  void Learn(size_t column, std::string_view word, size_t id);
  // `scores` are those of position 0.
  void AddKeyRows(std::span<const Key> keys, float* scores);
  void AddWordRows(Words& words);
  void SumFixedRows();
  void AddRegularGroups(size_t length);
  void AddVectors(std::span<const float> vectors);

  const Extractor& extractor_;
  const Scorer& scorer_;
  const Weights& weights_;
  Extraction extraction_;
  Buffer<Hit> hits_;

  Buffer<uint32_t> dense_begins_;
  Buffer<Strand> strands_;
  Buffer<float> states_;
  Buffer<float> standardized_;
  Ragged<Hit> edge_hits_;
  EdgeHits edges_;

  std::vector<Words> words_;
  Extraction word_extraction_;

  std::vector<const TextHash*> word_hashes_;

  // The sums of the rows that every sequence has: at each position, at its first positions, and at
  // its last.
  Buffer<float> fixed_;
  std::array<Hit, 2> ends_;
  Buffer<float> first_row_;
};

}  // namespace chaintag
