#include "model/trainer/example_updater.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace chaintag {

ExampleUpdater::ExampleUpdater(Problem& problem, float negligible)
    : problem_(problem),
      scorer_(problem.scorer()),
      negligible_(negligible),
      pass_(problem),
      weight_at_(scorer_.packed().size(), kNoWeight),
      further_(problem.indexes().further),
      gradient_(problem.size(), 0),
      is_touched_(problem.size(), 0) {
  for (const ExampleBatch& batch : problem.training()) order_.push_back(&batch);
  for (uint32_t weight = 0; weight < problem.size(); ++weight)
    weight_at_[problem.indexes().first[weight]] = weight;
  for (const auto& [weight, at] : further_) weight_at_[at] = weight;
  std::sort(further_.begin(), further_.end());
}

const std::vector<const ExampleBatch*>& ExampleUpdater::Shuffle() {
  std::shuffle(order_.begin(), order_.end(), random_);
  return order_;
}

void ExampleUpdater::Collect(std::span<const Hit> hits, const float* derivatives, size_t rows,
                             size_t widest) {
  const size_t stride = scorer_.stride();
  notable_.Clear();
  for (size_t row = 0; row < rows; ++row) {
    for (uint32_t offset = row * stride; offset < row * stride + scorer_.labels(); ++offset) {
      if (std::abs(derivatives[offset]) > negligible_) notable_.items.push_back(offset);
    }
    notable_.EndList();
  }
  const float* packed = scorer_.packed().data();
  const auto row_size = static_cast<uint32_t>(stride);
  for (const Hit& hit : hits) {
    const Row row = hit.row;
    const uint32_t target = hit.place * row_size;
    if (row.sparse()) {
      // Most positions have no derivative that counts.
      if (hit.place + widest <= rows &&
          notable_.Begin(hit.place) == notable_.Begin(hit.place + widest))
        continue;
      for (size_t at = row.begin; at < row.begin + row.size(); at += 2) {
        const float derivative = derivatives[target + std::bit_cast<uint32_t>(packed[at])];
        if (std::abs(derivative) > negligible_) Add(weight_at_[at + 1], hit.value * derivative);
      }
      continue;
    }
    for (size_t i = notable_.Begin(hit.place);
         i < notable_.Begin(hit.place + row.size() / row_size); ++i) {
      const uint32_t offset = notable_.items[i];
      Add(weight_at_[row.begin + offset - target], hit.value * derivatives[offset]);
    }
  }
}

std::span<const uint32_t> ExampleUpdater::FinishGradient(const ExampleBatch& batch) {
  Collect(scorer_.layout().transition_hits(), pass_.TakeTransitionDerivatives(), scorer_.labels(),
          scorer_.labels());
  const float* derivatives = pass_.state_derivatives().At(0);
  const size_t widest = 2 * batch.hits.layout.margin + 1;
  Collect(batch.hits.loose, derivatives, batch.places() + widest, widest);
  const size_t labels = scorer_.labels();
  const size_t dimension = problem_.initial().vector_mean.size();
  const size_t first_vector_weight = problem_.size() - dimension * labels;
  const ExampleBatch::Member& member = batch.members[0];
  for (size_t index = 0; dimension != 0 && index < notable_.items.size(); ++index) {
    const uint32_t offset = notable_.items[index];
    const float* vector =
        &member.example->vectors[(offset / scorer_.stride() - member.first) * dimension];
    const size_t label = offset % scorer_.stride();
    for (size_t i = 0; i < dimension; ++i)
      Add(first_vector_weight + i * labels + label, vector[i] * derivatives[offset]);
  }
  SumPending();
  return touched_;
}

void ExampleUpdater::SumPending() {
  size_t count = touched_.size();
  touched_.resize(count + pending_.size());
  for (const auto& [weight, amount] : pending_) {
    touched_[count] = weight;
    count += 1 - std::exchange(is_touched_[weight], 1);
    gradient_[weight] += amount;
  }
  touched_.resize(count);
  pending_.clear();
}

void ExampleUpdater::Apply(std::span<const float> point) {
  if (touched_.empty()) return;
  Scorer& scorer = problem_.mutable_scorer();
  float* packed = scorer.mutable_packed();
  for (const uint32_t weight : touched_) {
    const float value = problem_.WeightAt(point, weight);
    packed[problem_.indexes().first[weight]] = value;
    for (auto further = std::lower_bound(further_.begin(), further_.end(), std::pair(weight, 0U));
         further != further_.end() && further->first == weight; ++further) {
      packed[further->second] = value;
    }
    gradient_[weight] = 0;
    is_touched_[weight] = 0;
  }
  touched_.clear();
  scorer.RefreshTransitions();
}

}  // namespace chaintag
