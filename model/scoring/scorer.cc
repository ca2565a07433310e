#include "model/scoring/scorer.h"

#include <algorithm>

#include "model/core/limits.h"

namespace chaintag {

absl::StatusOr<Scorer> Scorer::Create(const Extractor& extractor, const ModelInfo& info,
                                      const Weights& weights, WeightIndexes* indexes) {
  Scorer scorer;
  CHAINTAG_ASSIGN(scorer.layout_,
                  WeightLayout::Pack(extractor, info, weights, scorer.packed_, indexes));
  const size_t labels = scorer.labels();
  const size_t stride = scorer.stride();
  scorer.bias_.assign(stride, kForbidden);
  for (size_t label = 0; label < labels; ++label)
    scorer.bias_[label] = weights.bias.empty() ? 0 : weights.bias[label];
  if (info.scheme_enforced) {
    Buffer<float> mask(labels * stride);
    for (Label previous = 0; previous < labels; ++previous) {
      for (Label label = 0; label < labels; ++label)
        mask[previous * stride + label] = info.labels.Allows(previous, label) ? 0 : kForbidden;
    }
    scorer.scheme_ = Transitions(labels, mask);
  }
  scorer.RefreshTransitions();
  if (indexes == nullptr) scorer.transitions_.PrepareForDecoding();
  return scorer;
}

void Scorer::RefreshTransitions() {
  transitions_.Assign(labels(), [&](float* scores) {
    std::copy_n(scheme_.scores(), scheme_.matrix_size(), scores);
    AddRows(packed_.data(), layout_.transition_hits(), stride(), scores);
  });
}

// In training, a transition line has a weight for every pair, so its row is dense.
void Scorer::RefreshTransition(size_t offset) {
  float score = scheme_.labels() == 0 ? 0 : scheme_.scores()[offset];
  for (const Hit& hit : layout_.transition_hits()) score += packed_[hit.row.begin + offset];
  transitions_.Set(offset, score);
}

void Scorer::Score(const BatchHits& hits, BatchScores& scores) const {
  AddStateScores(hits, packed_.data(), scores.states);
  scores.edges.clear();
  scores.edges.reserve(hits.layout.extents.size());
  scores.lattices.clear();
  for (const auto [first, length] : hits.layout.extents) {
    scores.lattices.push_back(
        {&transitions_, scores.states.At(first), length,
         hits.edges.empty()
             ? nullptr
             : &scores.edges.emplace_back(packed_.data(), stride(), hits.edges, first)});
  }
}

MatrixView Scorer::VectorsOf(const BatchHits& hits, size_t member) const {
  const size_t dimension = layout_.vector_rows().size() / stride();
  return {hits.vectors[member].data(), hits.layout.extents[member].length, dimension, dimension};
}

void Scorer::AddStateScores(const BatchHits& hits, const float* packed, ScoreMatrix& states) const {
  for (const RowUses& use : hits.uses) {
    for (size_t at = 0; at < use.row.shape; at += BucketView::kLineSize / sizeof(float))
      __builtin_prefetch(packed + use.row.begin + at, 0, 2);
  }
  const Extent inner = hits.layout.Inner();
  if (!hits.strands.empty())
    AddStrands(packed, hits.strands, stride(), inner.length, states.At(inner.first));
  AddRows(packed, hits.loose, stride(), states.At(0));
  for (size_t member = 0; member < hits.vectors.size(); ++member)
    AddProduct(VectorsOf(hits, member), packed + layout_.vector_rows().begin, stride(),
               states.At(hits.layout.extents[member].first));
}

void Scorer::AddStateGradients(const BatchHits& hits, const ScoreMatrix& derivatives,
                               float* gradient) const {
  AddUsesGradients(hits.uses, hits.targets.data(), stride(), derivatives.At(0), gradient);
  AddRowGradients(packed_.data(), hits.loose, stride(), derivatives.At(0), gradient);
  for (size_t member = 0; member < hits.vectors.size(); ++member)
    AddProduct(VectorsOf(hits, member).Transposed(),
               derivatives.At(hits.layout.extents[member].first), stride(),
               gradient + layout_.vector_rows().begin);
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
