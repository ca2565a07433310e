#pragma once

#include "model/scoring/batch_hits.h"
#include "model/scoring/row_index.h"
#include "model/scoring/score_matrix.h"

namespace chaintag {

// Where a model's weights lie once they are packed into rows. Threads may share a const one.
class WeightLayout {
 public:
  // Fills `packed`. `weights` must be valid. For training, pass `indexes` to learn where they went.
  static absl::StatusOr<WeightLayout> Pack(const Extractor& extractor, const ModelInfo& info,
                                           const Weights& weights, Buffer<float>& packed,
                                           WeightIndexes* indexes);

  size_t labels() const { return labels_; }
  size_t stride() const { return stride_; }
  ScoreMatrix NewMatrix() const { return {stride_, widest_}; }

  const RowIndex& index(Scope scope) const { return indexes_[static_cast<size_t>(scope)]; }
  // Training finds its hits once, and needs no keys after that.
  void ReleaseIndexes() { indexes_ = {}; }

  // The rows that sum to the transition matrix.
  std::span<const Hit> transition_hits() const { return transition_hits_; }
  // The matrix that vectors are multiplied by.
  Row vector_rows() const { return vector_rows_; }
  // Adds each sequence's start and stop weights, with what an enforced scheme rules out there.
  void AddBoundaryHits(BatchHits& hits) const;

 private:
  Row PackDense(std::span<const float> values, Buffer<float>& packed, WeightIndexes* indexes,
                size_t first_weight) const;

  size_t labels_ = 0;
  size_t stride_ = 0;
  size_t widest_ = 0;  // In places.
  std::array<RowIndex, kScopes> indexes_;
  std::vector<Row> start_rows_;
  std::vector<Row> stop_rows_;
  Row vector_rows_{};
  std::vector<Hit> transition_hits_;
};

}  // namespace chaintag
