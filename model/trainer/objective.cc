#include "model/trainer/objective.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "model/core/denormals.h"
#include "model/optimize/vector_math.h"

namespace chaintag {

Objective::Objective(Problem& problem, std::span<const ExampleBatch> batches, double l2,
                     ThreadTeam& team)
    : problem_(problem), l2_(l2), team_(team) {
  // Batches run from long examples to short ones, so dealing them out evens the work.
  for (const ExampleBatch& batch : batches) {
    if (shards_.size() < team.size()) shards_.push_back({BatchPass(problem), {}, {}});
    Shard& idlest =
        *std::min_element(shards_.begin(), shards_.end(),
                          [](const Shard& a, const Shard& b) { return a.places < b.places; });
    idlest.batches.push_back(&batch);
    idlest.places += batch.places();
  }
  team.ParallelFor(shards_.size(), [this](size_t index) { FindTouched(shards_[index]); });
}

// Most state features are rare, and so in few shards. A derivative of NaN marks what it reaches.
void Objective::FindTouched(Shard& shard) {
  const Scorer& scorer = problem_.scorer();
  shard.gradient.assign(scorer.packed().size(), 0);
  ScoreMatrix marks = scorer.layout().NewMatrix();
  for (const ExampleBatch* batch : shard.batches) {
    marks.Fill(batch->places(), NAN);
    scorer.AddStateGradients(batch->hits, marks, shard.gradient.data());
  }
  const size_t states = problem_.initial().states.weights.size();
  shard.touched.resize(size() / 64 + 1);
  for (size_t weight = 0; weight < size(); ++weight) {
    const uint32_t at = problem_.indexes().first[weight];
    const bool is_touched =
        at != WeightIndexes::kNowhere && (weight >= states || std::isnan(shard.gradient[at]));
    shard.touched[weight / 64] |= uint64_t{is_touched} << weight % 64;
  }
  std::fill(shard.gradient.begin(), shard.gradient.end(), 0.0F);
}

void Objective::RunShards(Wanted wanted) {
  team_.ParallelFor(shards_.size(), [&](size_t index) { Run(shards_[index], wanted); });
}

void Objective::Run(Shard& shard, Wanted wanted) {
  constexpr size_t kPlacesInFloatSum = 4096;
  const FlushDenormals flush;
  const Scorer& scorer = problem_.scorer();
  const auto add_gradients = [&](std::span<const Hit> hits, const float* derivatives) {
    AddRowGradients(scorer.packed().data(), hits, scorer.stride(), derivatives,
                    shard.gradient.data());
  };
  BatchPass& pass = shard.pass;
  double loss = 0;
  size_t unsettled_places = 0;
  for (const ExampleBatch* const next : shard.batches) {
    const ExampleBatch& batch = *next;
    pass.Score(batch);
    if (wanted == Wanted::kHessianProduct) {
      pass.ScoreDirection(packed_direction_.data());
    } else {
      loss += pass.AddLogLoss(add_gradients);
    }
    for (const ExampleBatch::Member& member : batch.members) {
      if (wanted == Wanted::kHessianProduct) pass.AddLogLossCurvature(member, add_gradients);
      if (wanted == Wanted::kVariances) pass.KeepVariances(member);
    }
    scorer.AddStateGradients(batch.hits, pass.state_derivatives(), shard.gradient.data());
    if ((unsettled_places += batch.places()) < kPlacesInFloatSum) continue;
    pass.SettleTransitionDerivatives();
    unsettled_places = 0;
  }
  add_gradients(scorer.layout().transition_hits(), pass.TakeTransitionDerivatives());
  // Rounding can take a loss that is all but 0 below it.
  shard.loss = loss < 0 ? 0 : loss;
}

double Objective::Gather(std::span<const float> point, std::span<float> out) {
  const WeightIndexes& indexes = problem_.indexes();
  const auto decay = static_cast<float>(2 * l2_);
  const std::vector<double> sums =
      SumOverBlocks(team_, size(), 1, [&](size_t begin, size_t count, double* squares) {
        std::fill_n(&out[begin], count, 0.0F);
        if (!point.empty()) {
          const float* pull = &point[begin];
          std::array<float, kBlockSize> stiffened;
          if (!problem_.stiffness().empty()) {
            std::transform(pull, pull + count, &problem_.stiffness()[begin], stiffened.begin(),
                           std::multiplies<>());
            pull = stiffened.data();
          }
          *squares += Dot(&point[begin], pull, count);
          AddScaled(decay, pull, count, &out[begin]);
        }
        for (Shard& shard : shards_) {
          float* gradient = shard.gradient.data();
          for (size_t first = begin; first < begin + count; first += 64) {
            for (uint64_t bits = shard.touched[first / 64]; bits != 0; bits &= bits - 1) {
              const size_t weight = first + std::countr_zero(bits);
              out[weight] += std::exchange(gradient[indexes.first[weight]], 0);
            }
          }
        }
      });
  for (Shard& shard : shards_) {
    for (const auto& [weight, at] : indexes.further)
      out[weight] += std::exchange(shard.gradient[at], 0);
  }
  return sums[0];
}

double Objective::Evaluate(std::span<const float> weights, std::span<float> gradient) {
  problem_.SetWeights(weights, team_);
  RunShards(Wanted::kGradient);
  double value = l2_ * Gather(weights, gradient);
  for (const Shard& shard : shards_) value += shard.loss;
  return value;
}

void Objective::MultiplyHessian(std::span<const float> direction, std::span<float> product) {
  if (packed_direction_.empty()) {
    // The copy keeps the sparse rows' offsets. What is ruled out stays so, and does not move.
    packed_direction_ = problem_.scorer().packed();
    std::replace(packed_direction_.begin(), packed_direction_.end(), kForbidden, 0.0F);
  }
  problem_.Scatter(direction, packed_direction_.data(), team_);
  RunShards(Wanted::kHessianProduct);
  Gather(direction, product);
}

// Counts only hint at the curvature. Once the model is roughly right, each state weight's can be
// measured, as Σ p (1 - p) over its occurrences.
bool Objective::ImprovePreconditioner(std::span<float> diagonal, std::span<float> scratch) {
  if (!problem_.has_plain_features()) return false;
  RunShards(Wanted::kVariances);
  Gather({}, scratch);
  problem_.MeasuredStepScales(l2_, scratch, diagonal);
  return true;
}

}  // namespace chaintag
