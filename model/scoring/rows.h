// Weights laid out for scoring: rows in one array of floats, the cells.
//
// A dense row is a run of cells that is added to as many adjacent scores. A sparse row is pairs of
// cells: the bits of an offset among the scores, then the weight to add there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace chaintag {

struct Row {
  static constexpr uint32_t kSparse = uint32_t{1} << 31;
  // Sparse rows are padded to a multiple of this many pairs, so that most take the same branches.
  static constexpr uint32_t kPairsAtOnce = 4;

  uint32_t begin;
  uint32_t shape;  // Its number of cells, with kSparse. 0 is no row.

  bool sparse() const { return (shape & kSparse) != 0; }
  uint32_t cells() const { return shape & ~kSparse; }
};

// A row, to be added `value` times to the scores from those of `position` on.
struct Hit {
  Row row;
  int32_t position;
  float value;
};

void AddRows(const float* cells, std::span<const Hit> hits, size_t stride, float* scores);

// For each position, part of a dense row: the cells from row_begins[position] + offset on.
struct Strand {
  const uint32_t* row_begins;
  size_t offset;
};

// AddStrands works on several positions at once, so strands and scores need room for this many
// more.
inline constexpr size_t kStrandSlack = 3;

// Adds every strand to `length` rows of scores. Where most rows are dense this beats AddRows, since
// each position's sum stays in registers.
void AddStrands(const float* cells, std::span<const Strand> strands, size_t stride, size_t length,
                float* scores);

// The way back: adds the derivative by each score to the places in `gradient`, which is shaped
// like the cells, of the weights that made that score.
void AddRowGradients(const float* cells, std::span<const Hit> hits, size_t stride,
                     const float* derivatives, float* gradient);

// A dense row that was added, once each, to `count` targets.
struct RowUses {
  Row row;
  uint32_t count;
};

// The way back for such rows, whose targets lie end to end.
void AddUsesGradients(std::span<const RowUses> uses, const uint32_t* targets, size_t stride,
                      const float* derivatives, float* gradient);

// Sets each of `count` rows of `stride` floats to `row`.
void FillRows(const float* row, size_t stride, size_t count, float* out);

}  // namespace chaintag
