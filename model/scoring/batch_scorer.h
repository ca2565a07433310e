#pragma once

#include <deque>

#include "model/scoring/word_cache.h"

namespace chaintag {

// Takes batches that are read once to their lattices. For one thread; what it is given must outlive
// it.
class BatchScorer {
 public:
  BatchScorer(const Extractor& extractor, const Scorer& scorer, const Weights& weights,
              MemoryMeter* meter);

  // What a batch leaves behind, which unlike the words is not worth keeping if it is large.
  struct Scratch {
    Scratch(const WeightLayout& layout, MemoryMeter* meter)
        : words(layout, meter), scores(layout) {}

    WordCache::Scratch words;
    Extraction context;
    Buffer<float> vectors;
    Buffer<uint32_t> dense_begins;
    Buffer<Hit> edge_hits;
    BatchHits hits;
    BatchScores scores;
  };

  // Leaves the lattices in `scratch.scores`. `bias` is the scorer's own, plus any other.
  absl::Status Score(const InputBatch& batch, std::span<const float> bias, Scratch& scratch);

 private:
  void FindRegularRows(Scratch& scratch) const;
  void FindHits(const InputBatch& batch, Scratch& scratch) const;

  const Extractor& extractor_;
  const Scorer& scorer_;
  const Weights& weights_;
  std::deque<WordCache> caches_;
};

}  // namespace chaintag
