#pragma once

#include "model/core/memory_meter.h"
#include "model/scoring/scorer.h"
#include "model/scoring/word_table.h"

namespace chaintag {

// The words of a column that have been tagged lately, each with the sum of its own keys' rows. A
// word's scores are the same whether or not it was here. For one thread; what it is given must
// outlive it.
class WordCache {
 public:
  // What it needs to learn words, and need not keep.
  struct Scratch {
    Scratch(const WeightLayout& layout, MemoryMeter* meter)
        : claim(meter), scores(layout.NewMatrix()) {}

    MemoryClaim claim;
    Extraction keys;
    Buffer<Hit> hits;
    ScoreMatrix scores;
  };

  // It holds fewer words if the meter allows it no more.
  WordCache(const Extractor& extractor, const WordColumn& column, const Scorer& scorer,
            MemoryMeter* meter);

  // Adds the scores of the batch's words to `states`, and gives `context` what they share.
  void Score(const InputBatch& batch, Scratch& scratch, ScoreMatrix& states, Extraction& context);

 private:
  void MakeRoom(size_t count);
  void Learn(Scratch& scratch);

  const WordColumn& column_;
  const Scorer& scorer_;
  const Extractor::Appetite appetite_;
  MemoryClaim claim_;
  WordTable table_;
  const size_t at_once_;   // Places.
  const size_t capacity_;  // In records, as is the next.
  size_t room_ = 0;
  Buffer<uint32_t> found_;  // Between records of zeros.
  std::vector<Strand> strands_;
};

}  // namespace chaintag
