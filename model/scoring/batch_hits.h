#pragma once

#include <vector>

#include "model/core/buffer.h"
#include "model/features/batch.h"
#include "model/scoring/rows.h"

namespace chaintag {

// All that a batch's scores are summed from. It says where weights are, not what they are, so
// training finds it once. It can be moved, but a copy's strands would point into the original.
struct BatchHits {
  BatchLayout layout;
  // Dense rows of value 1, which are summed in registers. They cover the layout's inner places.
  std::vector<Strand> strands;
  Buffer<uint32_t> row_begins;  // That the strands point into.
  Buffer<Hit> loose;            // The other rows of state features.
  Ragged<Hit> edges;            // A list for each place, if the template has edge features.
  std::vector<std::span<const float>>
      vectors;  // Standardised, for each sequence, if there are any.

  // The strands again, row by row, for the gradient's way back. Only MakeStrands sets them.
  Buffer<RowUses> uses;
  Buffer<uint32_t> targets;

  // Lists `hits` by the place that their edge leads to.
  void SetEdges(std::span<const Hit> hits);
  // For hits that will be applied many times: moves what it can from `loose` to strands.
  void MakeStrands(size_t stride);
};

}  // namespace chaintag
