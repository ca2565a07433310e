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

void ExampleUpdater::Collect(std::span<const Hit> hits, const float* derivatives, Extent places,
                             size_t widest) {
  const size_t stride = scorer_.stride();
  notable_.Clear();
  for (size_t place = places.first; place < places.first + places.length; ++place) {
    const auto is_notable = [least = negligible_](float value) { return std::abs(value) > least; };
    const float* own = derivatives + place * stride;
    // Counting has no early exit, so it vectorises.
    uint32_t left = 0;
    for (size_t label = 0; label < scorer_.labels(); ++label)
      left += is_notable(own[label]) ? 1 : 0;
    for (uint32_t offset = place * stride; left != 0; ++offset) {
      if (!is_notable(derivatives[offset])) continue;
      notable_.items.push_back(offset);
      --left;
    }
    notable_.EndList();
  }
  const float* packed = scorer_.packed().data();
  const auto row_size = static_cast<int32_t>(stride);
  const auto notable_before = [&](ptrdiff_t place) {
    return notable_.Begin(std::clamp(place - static_cast<ptrdiff_t>(places.first), ptrdiff_t{0},
                                     static_cast<ptrdiff_t>(places.length)));
  };
  for (const Hit& hit : hits) {
    const Row row = hit.row;
    const ptrdiff_t target = ptrdiff_t{hit.place} * row_size;
    const size_t first = notable_before(hit.place);
    // Most positions have no derivative that counts.
    if (first == notable_before(hit.place + static_cast<ptrdiff_t>(widest))) continue;
    if (row.sparse()) {
      for (size_t at = row.begin; at < row.begin + row.size(); at += 2) {
        const float derivative = derivatives[target + std::bit_cast<uint32_t>(packed[at])];
        if (std::abs(derivative) > negligible_) Add(weight_at_[at + 1], hit.value * derivative);
      }
      continue;
    }
    const size_t end = notable_before(hit.place + static_cast<int32_t>(row.size()) / row_size);
    for (size_t i = first; i < end; ++i) {
      const uint32_t offset = notable_.items[i];
      Add(weight_at_[row.begin + offset - target], hit.value * derivatives[offset]);
    }
  }
}

void ExampleUpdater::CollectTransitions() {
  (*this)(scorer_.layout().transition_hits(), pass_.TakeTransitionDerivatives());
}

void ExampleUpdater::CollectTransitions(std::span<const Label> path) {
  for (size_t position = 1; position < path.size(); ++position) {
    const size_t offset = path[position - 1] * scorer_.stride() + path[position];
    const float derivative = pass_.TakeTransitionDerivative(offset);
    if (derivative == 0) continue;
    for (const Hit& hit : scorer_.layout().transition_hits())
      Add(weight_at_[hit.row.begin + offset], derivative);
  }
}

std::span<const uint32_t> ExampleUpdater::FinishGradient(const ExampleBatch& batch) {
  const float* derivatives = pass_.state_derivatives().At(0);
  const size_t widest = 2 * batch.hits.layout.margin + 1;
  Collect(batch.hits.loose, derivatives, batch.members[0], widest);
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
  const auto set = [&](uint32_t at, float value) {
    packed[at] = value;
    if (const auto offset = problem_.TransitionAt(at)) scorer.RefreshTransition(*offset);
  };
  for (const uint32_t weight : touched_) {
    const float value = problem_.WeightAt(point, weight);
    set(problem_.indexes().first[weight], value);
    for (auto further = std::lower_bound(further_.begin(), further_.end(), std::pair(weight, 0U));
         further != further_.end() && further->first == weight; ++further) {
      set(further->second, value);
    }
    gradient_[weight] = 0;
    is_touched_[weight] = 0;
  }
  touched_.clear();
}

}  // namespace chaintag
