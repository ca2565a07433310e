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
      weight_at_(scorer_.cells().size(), kNoWeight),
      further_cells_(problem.places().further),
      gradient_(problem.size(), 0),
      is_touched_(problem.size(), 0) {
  for (const Batch& batch : problem.training()) order_.push_back(&batch);
  for (uint32_t weight = 0; weight < problem.size(); ++weight)
    weight_at_[problem.places().first[weight]] = weight;
  for (const auto& [weight, cell] : further_cells_) weight_at_[cell] = weight;
  std::sort(further_cells_.begin(), further_cells_.end());
}

const std::vector<const Batch*>& ExampleUpdater::Shuffle() {
  std::shuffle(order_.begin(), order_.end(), random_);
  return order_;
}

void ExampleUpdater::Collect(std::span<const Hit> hits, const float* derivatives, size_t rows,
                             size_t reach) {
  const size_t stride = scorer_.stride();
  notable_.Clear();
  for (size_t row = 0; row < rows; ++row) {
    for (uint32_t offset = row * stride; offset < row * stride + scorer_.labels(); ++offset) {
      if (std::abs(derivatives[offset]) > negligible_) notable_.items.push_back(offset);
    }
    notable_.EndList();
  }
  const float* cells = scorer_.cells().data();
  const auto row_size = static_cast<uint32_t>(stride);
  for (const Hit& hit : hits) {
    const Row row = hit.row;
    const uint32_t target = hit.position * row_size;
    if (row.sparse()) {
      // Most positions have no derivative that counts.
      if (hit.position + reach <= rows &&
          notable_.Begin(hit.position) == notable_.Begin(hit.position + reach))
        continue;
      for (size_t cell = row.begin; cell < row.begin + row.cells(); cell += 2) {
        const float derivative = derivatives[target + std::bit_cast<uint32_t>(cells[cell])];
        if (std::abs(derivative) > negligible_) Add(weight_at_[cell + 1], hit.value * derivative);
      }
      continue;
    }
    for (size_t i = notable_.Begin(hit.position);
         i < notable_.Begin(hit.position + row.cells() / row_size); ++i) {
      const uint32_t offset = notable_.items[i];
      Add(weight_at_[row.begin + offset - target], hit.value * derivatives[offset]);
    }
  }
}

std::span<const uint32_t> ExampleUpdater::FinishGradient(const Batch& batch) {
  Collect(scorer_.transition_hits(), pass_.TakeTransitionDerivatives(), scorer_.labels(),
          scorer_.labels());
  const float* derivatives = pass_.state_derivatives();
  Collect(batch.hits.loose(), derivatives, batch.rows + scorer_.margin(), scorer_.margin() + 1);
  const size_t labels = scorer_.labels();
  const size_t dimension = problem_.initial().vector_mean.size();
  const size_t first_vector_weight = problem_.size() - dimension * labels;
  const Batch::Member& member = batch.members[0];
  for (size_t index = 0; dimension != 0 && index < notable_.items.size(); ++index) {
    const uint32_t offset = notable_.items[index];
    const float* vector =
        &member.example->vectors[(offset / scorer_.stride() - member.first_row) * dimension];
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
  float* cells = scorer.mutable_cells();
  for (const uint32_t weight : touched_) {
    const float value = problem_.WeightAt(point, weight);
    cells[problem_.places().first[weight]] = value;
    for (auto further =
             std::lower_bound(further_cells_.begin(), further_cells_.end(), std::pair(weight, 0U));
         further != further_cells_.end() && further->first == weight; ++further) {
      cells[further->second] = value;
    }
    gradient_[weight] = 0;
    is_touched_[weight] = 0;
  }
  touched_.clear();
  scorer.RefreshTransitions();
}

}  // namespace chaintag
