#include "model/scoring/weight_layout.h"

#include "model/lattice/lattice.h"

namespace chaintag {

absl::StatusOr<WeightLayout> WeightLayout::Pack(const Extractor& extractor, const ModelInfo& info,
                                                const Weights& weights, Buffer<float>& packed,
                                                WeightIndexes* indexes) {
  WeightLayout layout;
  const size_t labels = layout.labels_ = info.labels.size();
  layout.stride_ = StrideFor(labels);
  layout.widest_ = 2 * extractor.margin() + 1;
  if (indexes != nullptr) indexes->first.assign(weights.TrainedCount(), WeightIndexes::kNowhere);
  // The row of zeros, which holds kNowhere.
  packed.assign(layout.widest_ * layout.stride_, 0);

  size_t first_weight = weights.states.weights.size() + weights.edges.weights.size();
  for (const bool at_start : {true, false}) {
    const Array<float>& values = at_start ? weights.start : weights.stop;
    std::vector<Row>& rows = at_start ? layout.start_rows_ : layout.stop_rows_;
    if (!values.empty()) rows.push_back(layout.PackDense(values, packed, indexes, first_weight));
    first_weight += values.size();
    if (!info.scheme_enforced) continue;
    std::vector<float> mask(labels);
    for (Label label = 0; label < labels; ++label) {
      const bool allowed = at_start ? info.labels.Allows(LabelSet::kBoundary, label)
                                    : info.labels.Allows(label, LabelSet::kBoundary);
      mask[label] = allowed ? 0 : kForbidden;
    }
    rows.push_back(layout.PackDense(mask, packed, nullptr, 0));
  }
  layout.vector_rows_ = layout.PackDense(weights.vector_matrix, packed, indexes, first_weight);

  for (const Scope scope : {Scope::kEdge, Scope::kIrregular, Scope::kWord, Scope::kRegular}) {
    const bool is_edge = scope == Scope::kEdge;
    CHAINTAG_ASSIGN(
        layout.indexes_[static_cast<size_t>(scope)],
        RowIndex::Build(extractor.groups(), scope, is_edge ? weights.edges : weights.states, labels,
                        packed, indexes, is_edge ? weights.states.weights.size() : 0));
  }
  // A key could collide with one of a narrower group, so any row can be read as the widest.
  packed.resize(packed.size() + layout.widest_ * layout.stride_, 0);
  for (const Group& group : extractor.groups()) {
    if (group.role == Group::Role::kTransition)
      layout.transition_hits_.push_back({layout.index(Scope::kEdge).Find(group.seed), 0, 1});
  }
  return layout;
}

Row WeightLayout::PackDense(std::span<const float> values, Buffer<float>& packed,
                            WeightIndexes* indexes, size_t first_weight) const {
  const Row row{static_cast<uint32_t>(packed.size()),
                static_cast<uint32_t>(values.size() / labels_ * stride_)};
  packed.resize(packed.size() + row.shape, 0);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t at = row.begin + i / labels_ * stride_ + i % labels_;
    packed[at] = values[i];
    if (indexes != nullptr) indexes->Add(first_weight + i, at);
  }
  return row;
}

void WeightLayout::AddBoundaryHits(BatchHits& hits) const {
  for (const auto [first, length] : hits.layout.extents) {
    for (const Row row : start_rows_) hits.loose.push_back({row, static_cast<int32_t>(first), 1});
    for (const Row row : stop_rows_)
      hits.loose.push_back({row, static_cast<int32_t>(first + length - 1), 1});
  }
}

}  // namespace chaintag
