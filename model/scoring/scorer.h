#pragma once

#include <span>
#include <vector>

#include "model/core/model_info.h"
#include "model/lattice/lattice.h"
#include "model/scoring/row_index.h"

namespace chaintag {

// Enough keys for their memory reads to overlap, and few enough to stay in the cache.
inline constexpr size_t kKeysAtOnce = 1024;

// A sequence's edge hits, as the lattice asks for them. A view.
class EdgeHits final : public EdgeTerms {
 public:
  EdgeHits() = default;
  // List `first + i` of `hits` is for the step into position i.
  EdgeHits(const float* cells, size_t stride, const Ragged<Hit>& hits, size_t first)
      : cells_(cells), stride_(stride), hits_(&hits), first_(first) {}

  std::span<const Hit> At(size_t position) const { return (*hits_)[first_ + position]; }
  bool Has(size_t position) const override { return !At(position).empty(); }
  void AddTo(size_t position, float* scores) const override {
    AddRows(cells_, At(position), stride_, scores);
  }

 private:
  const float* cells_ = nullptr;
  size_t stride_ = 0;
  const Ragged<Hit>* hits_ = nullptr;
  size_t first_ = 0;
};

// A model's weights, laid out to turn keys into scores. State scores are a matrix with a row for
// each position, and margin() spare rows on either side for what rows spill outside the sequence.
// Threads may share a const one.
class Scorer {
 public:
  // `weights` must be valid. For training, pass `places` to learn where they went.
  static absl::StatusOr<Scorer> Create(const Extractor& extractor, const ModelInfo& info,
                                       const Weights& weights, WeightCells* places = nullptr);

  size_t labels() const { return labels_; }
  size_t stride() const { return stride_; }
  size_t margin() const { return margin_; }
  bool has_vectors() const { return dimension_ != 0; }
  const Buffer<float>& cells() const { return cells_; }
  const Transitions& transitions() const { return transitions_; }
  std::array<KeyLines, kKeySpaces> tables() const {
    return {indexes_[0].lines(), indexes_[1].lines(), indexes_[2].lines()};
  }
  const RowIndex& index(KeySpace space) const { return indexes_[static_cast<size_t>(space)]; }

  // The trainer changes weights in place, and then has the transitions made again.
  float* mutable_cells() { return cells_.data(); }
  void RefreshTransitions();
  // It finds its hits once, and needs no keys after that.
  void ReleaseIndexes() { indexes_ = {}; }

  // What a position scores before any feature: the label bias, and kForbidden in the padding.
  std::span<const float> blank_row() const { return blank_row_; }
  // The rows that sum to the transition matrix.
  std::span<const Hit> transition_hits() const { return transition_hits_; }
  // Start and stop weights, for a sequence in rows [first_row, first_row + length).
  void AddBoundaryHits(size_t first_row, size_t length, Buffer<Hit>& hits) const;
  // Gives the hits of those keys that have a row.
  void FindHits(KeySpace space, std::span<const Key> keys, Buffer<Hit>& hits) const;
  // A row with no cells if there is none.
  Row FindRow(KeySpace space, uint64_t hash) const;
  // Adds the rows of state keys to `scores`, which are those of position 0.
  void AddStateRows(KeySpace space, std::span<const Key> keys, Buffer<Hit>& scratch,
                    float* scores) const;

  // Adds the scores of standardised vectors, by the weights in `cells`.
  void AddVectorScores(const float* cells, std::span<const float> vectors, float* states) const;
  // The way back, as for AddRowGradients.
  void AddVectorGradients(std::span<const float> vectors, const float* derivatives,
                          float* gradient) const;

 private:
  Row AddDenseRows(std::span<const float> values, WeightCells* places, size_t first_weight);
  Row AddMaskRow(const LabelSet& labels, bool at_start);

  size_t labels_ = 0;
  size_t stride_ = 0;
  size_t margin_ = 0;
  size_t dimension_ = 0;
  Buffer<float> cells_;
  std::array<RowIndex, kKeySpaces> indexes_;
  std::vector<float> blank_row_;
  std::vector<Row> start_rows_;
  std::vector<Row> stop_rows_;
  size_t vector_cells_ = 0;
  std::vector<Hit> transition_hits_;
  Buffer<float> transition_mask_;
  Transitions transitions_;
};

// Appends a list for each of `length` positions, of the edge hits at that position.
void AppendByPosition(std::span<const Hit> hits, size_t length, Ragged<Hit>& lists);

// Writes (vectors - mean) ∘ scale to `out`, which may be `vectors` itself.
void Standardize(const Weights& weights, std::span<const float> vectors, float* out);

}  // namespace chaintag
