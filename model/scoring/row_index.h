#pragma once

#include <vector>

#include "model/core/buffer.h"
#include "model/features/extractor.h"
#include "model/features/key_table.h"
#include "model/scoring/rows.h"
#include "model/scoring/weights.h"

namespace chaintag {

// Where each trained weight was put among the cells, for the trainer.
struct WeightCells {
  // A cell that no row reads, for a weight that no line of the template can reach.
  static constexpr uint32_t kNowhere = 0;

  Buffer<uint32_t> first;
  // (weight, cell), for a feature that several lines can produce.
  std::vector<std::pair<uint32_t, uint32_t>> further;

  void Add(uint32_t weight, uint32_t cell) {
    if (first[weight] == kNowhere) {
      first[weight] = cell;
    } else {
      further.emplace_back(weight, cell);
    }
  }
};

// Leads from keys to rows, for one KeySpace. Immutable, so threads may share it.
class RowIndex {
 public:
  // Appends the rows to `cells`. If there are `places`, notes each weight there, numbering the
  // table's weights from `first_weight`.
  static absl::StatusOr<RowIndex> Build(const std::vector<Group>& groups, KeySpace space,
                                        const FeatureTable& table, size_t labels,
                                        Buffer<float>& cells, WeightCells* places,
                                        size_t first_weight);

  KeyLines lines() const { return rows_.lines(); }

  // Writes a hit for each key that has a row, and returns their number. There must be room for one
  // a key. It starts to fetch each row from `cells`.
  size_t FindHits(std::span<const Key> keys, const float* cells, Hit* hits) const;
  // The same for sparse rows alone. For each key, writes where its dense row begins, or 0.
  size_t FindRows(std::span<const Key> keys, const float* cells, uint32_t* dense_begins,
                  Hit* sparse_hits) const;

 private:
  class Builder;

  KeyTable rows_;
  bool has_sparse_rows_ = false;  // With a few labels, none are.
};

}  // namespace chaintag
