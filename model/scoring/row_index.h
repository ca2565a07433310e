#pragma once

#include <bit>
#include <vector>

#include "model/core/buffer.h"
#include "model/features/extractor.h"
#include "model/features/key_table.h"
#include "model/scoring/rows.h"
#include "model/scoring/weights.h"

namespace chaintag {

// Where each trained weight was packed, for the trainer.
struct WeightIndexes {
  // No row reads it. It is for a weight that no line of the template can reach.
  static constexpr uint32_t kNowhere = 0;

  Buffer<uint32_t> first;
  // (weight, index), for a feature that several lines can produce.
  std::vector<std::pair<uint32_t, uint32_t>> further;

  void Add(uint32_t weight, uint32_t at) {
    if (first[weight] == kNowhere) {
      first[weight] = at;
    } else {
      further.emplace_back(weight, at);
    }
  }
};

// Leads from the keys of one scope to rows. Immutable, so threads may share it.
class RowIndex {
 public:
  // Appends the rows to `packed`. If there are `indexes`, notes each weight there, numbering the
  // table's weights from `first_weight`.
  static absl::StatusOr<RowIndex> Build(const std::vector<Group>& groups, Scope scope,
                                        const FeatureTable& table, size_t labels,
                                        Buffer<float>& packed, WeightIndexes* indexes,
                                        size_t first_weight);

  BucketView view() const { return rows_.view(); }

  // Appends a hit for each key that has a row, and starts to fetch that row from `packed`. With
  // `dense_begins`, only sparse rows give hits: it gets where each key's dense row begins, or 0.
  void Find(std::span<const Key> keys, const float* packed, Buffer<Hit>& hits,
            uint32_t* dense_begins = nullptr) const;

  // A row of size 0 if there is none.
  Row Find(uint64_t hash) const {
    uint64_t row = 0;
    rows_.Find({&hash, 1}, &row);
    return std::bit_cast<Row>(row);
  }

 private:
  class Builder;

  KeyTable rows_;
};

}  // namespace chaintag
