#pragma once

#include "model/dataset/training_data.h"
#include "model/scoring/scorer.h"

namespace chaintag {

// What depends on one word alone. A common word gets a row of its own, after the packed weights,
// which is the sum of its keys' rows: so those are added, and their gradients found, once for each
// word and not once for each position. Threads may share a const one.
class WordRows {
 public:
  WordRows() = default;
  // Makes room in the scorer. With `sums` false, no word gets a row.
  WordRows(const Examples& examples, std::span<const Row> entry_rows, bool sums, size_t threads,
           Scorer& scorer);

  // Appends the hits of an example's words, given the first place of its margin.
  void AddHits(const Examples& examples, const Example& example, size_t first_place,
               std::span<const Row> entry_rows, Buffer<Hit>& hits) const;
  // Frees what only that needs.
  void Seal() { rows_ = {}; }

  // The words are in parts, for threads to share.
  size_t parts() const { return parts_.size(); }
  std::span<const Hit> HitsOf(size_t part) const { return parts_[part].hits; }
  // Sets a part's rows from the weights, in any array that is laid out like the packed weights.
  void Sum(size_t part, float* packed) const;
  // The way back. Moves the derivatives by a part's rows in `from` to those rows in `to`.
  void MoveGradients(size_t part, float* from, float* to) const;
  // Moves them on to the weights.
  void SpreadGradients(size_t part, const float* packed, float* gradient) const;

 private:
  struct Part {
    size_t begin;
    size_t size = 0;
    std::vector<Hit> hits = {};  // With places counted from `begin`.
  };

  size_t stride_ = 0;
  std::vector<std::vector<Row>> rows_;  // For each column and word. Most have none.
  std::vector<Part> parts_;
};

}  // namespace chaintag
