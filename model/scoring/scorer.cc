#include "model/scoring/scorer.h"

#include <algorithm>

#include "model/core/limits.h"
#include "model/lattice/matrix.h"

namespace chaintag {

absl::StatusOr<Scorer> Scorer::Create(const Extractor& extractor, const ModelInfo& info,
                                      const Weights& weights, WeightCells* places) {
  Scorer scorer;
  const size_t labels = scorer.labels_ = info.labels.size();
  const size_t stride = scorer.stride_ = StrideFor(labels);
  scorer.margin_ = extractor.margin();
  scorer.dimension_ = info.input.dimension;
  scorer.blank_row_.assign(stride, kForbidden);
  for (size_t label = 0; label < labels; ++label)
    scorer.blank_row_[label] = weights.bias.empty() ? 0 : weights.bias[label];

  if (places != nullptr) places->first.assign(weights.TrainedCount(), WeightCells::kNowhere);
  // The row of zeros, which holds kNowhere.
  scorer.cells_.assign((scorer.margin_ + 1) * stride, 0);
  size_t first_weight = weights.states.weights.size() + weights.edges.weights.size();
  for (const auto& [values, rows] : {std::pair{&weights.start, &scorer.start_rows_},
                                     std::pair{&weights.stop, &scorer.stop_rows_}}) {
    if (!values->empty()) rows->push_back(scorer.AddDenseRows(*values, places, first_weight));
    first_weight += values->size();
  }
  scorer.vector_cells_ = scorer.AddDenseRows(weights.vector_matrix, places, first_weight).begin;

  scorer.transition_mask_.assign(labels * stride, 0);
  if (info.scheme_enforced) {
    scorer.start_rows_.push_back(scorer.AddMaskRow(info.labels, true));
    scorer.stop_rows_.push_back(scorer.AddMaskRow(info.labels, false));
    for (Label previous = 0; previous < labels; ++previous) {
      for (Label label = 0; label < labels; ++label) {
        if (!info.labels.Allows(previous, label))
          scorer.transition_mask_[previous * stride + label] = kForbidden;
      }
    }
  }

  for (const KeySpace space : {KeySpace::kEdges, KeySpace::kOtherStates, KeySpace::kRegular}) {
    const bool is_edge = space == KeySpace::kEdges;
    CHAINTAG_ASSIGN(
        scorer.indexes_[static_cast<size_t>(space)],
        RowIndex::Build(extractor.groups(), space, is_edge ? weights.edges : weights.states, labels,
                        scorer.cells_, places, is_edge ? weights.states.weights.size() : 0));
  }
  // A key could collide with one of a narrower group, so any row can be read as the widest.
  scorer.cells_.resize(scorer.cells_.size() + scorer.margin_ * stride, 0);
  for (const Group& group : extractor.groups()) {
    if (group.role != Group::Role::kTransition) continue;
    scorer.transition_hits_.push_back(
        {scorer.FindRow(KeySpace::kEdges, group.KeyOf(kEmptyText)), 0, 1});
  }
  scorer.RefreshTransitions();
  if (places == nullptr) scorer.transitions_.PrepareForDecoding();
  return scorer;
}

Row Scorer::AddDenseRows(std::span<const float> values, WeightCells* places, size_t first_weight) {
  const Row row{static_cast<uint32_t>(cells_.size()),
                static_cast<uint32_t>(values.size() / labels_ * stride_)};
  cells_.resize(cells_.size() + row.shape, 0);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t cell = row.begin + i / labels_ * stride_ + i % labels_;
    cells_[cell] = values[i];
    if (places != nullptr) places->Add(first_weight + i, cell);
  }
  return row;
}

Row Scorer::AddMaskRow(const LabelSet& labels, bool at_start) {
  std::vector<float> mask(labels_);
  for (Label label = 0; label < labels_; ++label) {
    const bool allowed = at_start ? labels.Allows(LabelSet::kBoundary, label)
                                  : labels.Allows(label, LabelSet::kBoundary);
    mask[label] = allowed ? 0 : kForbidden;
  }
  return AddDenseRows(mask, nullptr, 0);
}

void Scorer::RefreshTransitions() {
  Buffer<float> scores = transition_mask_;
  AddRows(cells_.data(), transition_hits_, stride_, scores.data());
  transitions_ = Transitions(labels_, scores);
}

void Scorer::AddBoundaryHits(size_t first_row, size_t length, Buffer<Hit>& hits) const {
  for (const Row row : start_rows_) hits.push_back({row, static_cast<int32_t>(first_row), 1});
  for (const Row row : stop_rows_)
    hits.push_back({row, static_cast<int32_t>(first_row + length - 1), 1});
}

void Scorer::FindHits(KeySpace space, std::span<const Key> keys, Buffer<Hit>& hits) const {
  hits.resize(keys.size());
  hits.resize(index(space).FindHits(keys, cells_.data(), hits.data()));
}

Row Scorer::FindRow(KeySpace space, uint64_t hash) const {
  const Key key{hash, 0, 1};
  Hit hit{};
  return index(space).FindHits({&key, 1}, cells_.data(), &hit) != 0 ? hit.row : Row{};
}

void Scorer::AddStateRows(KeySpace space, std::span<const Key> keys, Buffer<Hit>& scratch,
                          float* scores) const {
  for (size_t first = 0; first < keys.size(); first += kKeysAtOnce) {
    FindHits(space, keys.subspan(first, std::min(kKeysAtOnce, keys.size() - first)), scratch);
    AddRows(cells_.data(), scratch, stride_, scores);
  }
}

void AppendByPosition(std::span<const Hit> hits, size_t length, Ragged<Hit>& lists) {
  const auto is_step = [length](const Hit& hit) {
    return hit.position > 0 && std::cmp_less(hit.position, length);
  };
  // A counting sort. Each list's end counts its hits, then marks its start, then rises.
  lists.ends.resize(lists.size() + length, 0);
  const std::span<size_t> ends = std::span(lists.ends).last(length);
  for (const Hit& hit : hits) {
    if (is_step(hit)) ++ends[hit.position];
  }
  size_t total = lists.items.size();
  for (size_t& end : ends) {
    const size_t count = std::exchange(end, total);
    total += count;
  }
  lists.items.resize(total);
  for (const Hit& hit : hits) {
    if (is_step(hit)) lists.items[ends[hit.position]++] = {hit.row, 0, hit.value};
  }
}

void Scorer::AddVectorScores(const float* cells, std::span<const float> vectors,
                             float* states) const {
  AddProduct({vectors.data(), vectors.size() / dimension_, dimension_, dimension_},
             cells + vector_cells_, stride_, states);
}

void Scorer::AddVectorGradients(std::span<const float> vectors, const float* derivatives,
                                float* gradient) const {
  const MatrixView rows{vectors.data(), vectors.size() / dimension_, dimension_, dimension_};
  AddProduct(rows.Transposed(), derivatives, stride_, gradient + vector_cells_);
}

void Standardize(const Weights& weights, std::span<const float> vectors, float* out) {
  const size_t dimension = weights.vector_mean.size();
  const float* mean = weights.vector_mean.data();
  const float* scale = weights.vector_scale.data();
  for (size_t first = 0; first < vectors.size(); first += dimension) {
    for (size_t i = 0; i < dimension; ++i) {
      out[first + i] =
          std::min(std::max((vectors[first + i] - mean[i]) * scale[i], -kMaxValue), kMaxValue);
    }
  }
}

}  // namespace chaintag
