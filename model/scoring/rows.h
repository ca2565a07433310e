// For scoring, weights are packed into rows, in one array of floats. A row is all that one key
// adds.
//
// A dense row is a run of weights that is added to as many adjacent scores. A sparse row is pairs
// of floats: the bits of an offset among the scores, then the weight to add there.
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
  uint32_t shape;  // Its number of floats, with kSparse. 0 is no row.

  bool sparse() const { return (shape & kSparse) != 0; }
  uint32_t size() const { return shape & ~kSparse; }
};

// A row, to be added `value` times to the scores from those of `place` on.
struct Hit {
  Row row;
  int32_t place;
  float value;
};

void AddRows(const float* packed, std::span<const Hit> hits, size_t stride, float* scores);

// One slot of a dense row for each place: the floats from row_begins[place] + offset on. The row
// that begins at 0 is zeros.
struct Strand {
  const uint32_t* row_begins;
  size_t offset;
};

// AddStrands works on several places at once, so strands and scores need room for this many
// more.
inline constexpr size_t kStrandSlack = 3;

// Adds every strand to the scores of `length` places. Where most rows are dense this beats AddRows,
// since each place's sum stays in registers.
void AddStrands(const float* packed, std::span<const Strand> strands, size_t stride, size_t length,
                float* scores);

// The way back: adds the derivative by each score to the weights that made it, in `gradient`,
// which is laid out like the packed weights.
void AddRowGradients(const float* packed, std::span<const Hit> hits, size_t stride,
                     const float* derivatives, float* gradient);

// A dense row that was added, once each, to `count` targets.
struct RowUses {
  Row row;
  uint32_t count;
};

// The way back for such rows, whose targets lie end to end.
void AddUsesGradients(std::span<const RowUses> uses, const uint32_t* targets, size_t stride,
                      const float* derivatives, float* gradient);

// Writes `count` copies of `stride` floats.
void FillRows(const float* row, size_t stride, size_t count, float* out);

}  // namespace chaintag
