#pragma once

#include "model/scoring/scorer.h"
#include "model/scoring/word_cache.h"

namespace chaintag {

// Makes the lattice of one sequence after another. Scratch space for one thread; what it is given
// must outlive it.
class SequenceScorer {
 public:
  SequenceScorer(const Extractor& extractor, const Scorer& scorer, const Weights& weights,
                 WordCache& words);

  // The three steps, in order. The first two end by asking for memory that the next will read, so
  // other work is best done between them. Nothing else may use the word cache between those two.
  // `blank_row` is the scorer's own, plus any further bias.
  absl::Status MakeKeys(const FeatureInput& input, std::span<const float> blank_row);
  void FindRows();
  // The lattice holds until the next sequence.
  Lattice SumRows(std::span<const float> vectors);

  // The lattice's scores at a position, for ruling labels out.
  float* StatesAt(size_t position) {
    return &states_[(scorer_.margin() + position) * scorer_.stride()];
  }

 private:
  void SumFixedRows();
  void AddRegularGroups();
  void AddVectors(std::span<const float> vectors);

  const Extractor& extractor_;
  const Scorer& scorer_;
  const Weights& weights_;
  WordCache& words_;
  const bool in_strands_;
  Extraction extraction_;
  Buffer<Hit> hits_;
  Buffer<Hit> sparse_hits_;
  size_t sparse_count_ = 0;
  Buffer<uint32_t> dense_begins_;
  Buffer<Strand> strands_;
  Buffer<float> states_;
  Buffer<float> standardized_;
  Ragged<Hit> edge_hits_;
  EdgeHits edges_;

  // What every sequence scores. Its first row is for all positions. The rest is a sequence with no
  // words, whose ends have the features that read the padding, the start and stop weights and the
  // scheme's masks.
  Buffer<float> fixed_;
  std::array<Hit, 2> ends_;  // In `fixed_`. The second's position counts from the sequence's end.
  Buffer<float> every_row_;  // The first row of `fixed_`, with the bias.
};

}  // namespace chaintag
