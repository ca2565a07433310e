#include "model/trainer/objective.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "model/lattice/matrix.h"
#include "model/trainer/vector_math.h"

namespace chaintag {

Objective::Objective(Problem& problem, std::span<const Batch> batches, double l2, ThreadTeam& team)
    : problem_(problem), l2_(l2), team_(team) {
  // Batches run from long examples to short ones, so dealing them out evens the work.
  for (const Batch& batch : batches) {
    if (shards_.size() < team.size()) shards_.push_back({BatchPass(problem), {}, {}});
    Shard& idlest =
        *std::min_element(shards_.begin(), shards_.end(),
                          [](const Shard& a, const Shard& b) { return a.rows < b.rows; });
    idlest.batches.push_back(&batch);
    idlest.rows += batch.rows;
  }
  team.ParallelFor(shards_.size(), [this](size_t index) { FindReach(shards_[index]); });
}

// Most state features are rare, and so in few shards. A derivative of NaN marks what it reaches.
void Objective::FindReach(Shard& shard) {
  const Scorer& scorer = problem_.scorer();
  shard.gradient.assign(scorer.cells().size(), 0);
  Buffer<float> marks;
  for (const Batch* batch : shard.batches) {
    marks.resize(std::max(marks.size(), (batch->rows + scorer.margin()) * scorer.stride()), NAN);
    batch->hits.AddGradients(scorer.cells().data(), marks.data(), shard.gradient.data());
  }
  const size_t states = problem_.initial().states.weights.size();
  shard.reach.resize(size() / 64 + 1);
  for (size_t weight = 0; weight < size(); ++weight) {
    const uint32_t cell = problem_.places().first[weight];
    const bool is_reached =
        cell != WeightCells::kNowhere && (weight >= states || std::isnan(shard.gradient[cell]));
    shard.reach[weight / 64] |= uint64_t{is_reached} << weight % 64;
  }
  std::fill(shard.gradient.begin(), shard.gradient.end(), 0.0F);
}

void Objective::RunShards(Wanted wanted) {
  team_.ParallelFor(shards_.size(), [&](size_t index) { Run(shards_[index], wanted); });
}

void Objective::Run(Shard& shard, Wanted wanted) {
  constexpr size_t kRowsInFloatSum = 4096;
  const FlushDenormals flush;
  const Scorer& scorer = problem_.scorer();
  const auto add_gradients = [&](std::span<const Hit> hits, const float* derivatives) {
    AddRowGradients(scorer.cells().data(), hits, scorer.stride(), derivatives,
                    shard.gradient.data());
  };
  BatchPass& pass = shard.pass;
  double loss = 0;
  size_t unsettled_rows = 0;
  for (const Batch* const next : shard.batches) {
    const Batch& batch = *next;
    pass.Score(batch);
    if (wanted == Wanted::kHessianProduct) {
      pass.ScoreDirection(direction_cells_.data());
    } else {
      loss += pass.AddLogLoss(add_gradients);
    }
    for (const Batch::Member& member : batch.members) {
      if (wanted == Wanted::kHessianProduct) pass.AddLogLossCurvature(member, add_gradients);
      if (wanted == Wanted::kVariances) pass.KeepVariances(member);
      if (!scorer.has_vectors()) continue;
      scorer.AddVectorGradients(member.example->vectors,
                                pass.state_derivatives() + member.first_row * scorer.stride(),
                                shard.gradient.data());
    }
    batch.hits.AddGradients(scorer.cells().data(), pass.state_derivatives(), shard.gradient.data());
    if ((unsettled_rows += batch.rows) < kRowsInFloatSum) continue;
    pass.SettleTransitionDerivatives();
    unsettled_rows = 0;
  }
  add_gradients(scorer.transition_hits(), pass.TakeTransitionDerivatives());
  // Rounding can take a loss that is all but 0 below it.
  shard.loss = loss < 0 ? 0 : loss;
}

double Objective::Gather(std::span<const float> point, std::span<float> out) {
  const WeightCells& places = problem_.places();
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
            for (uint64_t bits = shard.reach[first / 64]; bits != 0; bits &= bits - 1) {
              const size_t weight = first + std::countr_zero(bits);
              out[weight] += std::exchange(gradient[places.first[weight]], 0);
            }
          }
        }
      });
  for (Shard& shard : shards_) {
    for (const auto& [weight, cell] : places.further)
      out[weight] += std::exchange(shard.gradient[cell], 0);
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
  if (direction_cells_.empty()) {
    // The copy keeps the sparse rows' offsets. What is ruled out stays so, and does not move.
    direction_cells_ = problem_.scorer().cells();
    std::replace(direction_cells_.begin(), direction_cells_.end(), kForbidden, 0.0F);
  }
  problem_.Scatter(direction, direction_cells_.data(), team_);
  RunShards(Wanted::kHessianProduct);
  Gather(direction, product);
}

void Objective::MeasureVariances(std::span<float> variances) {
  RunShards(Wanted::kVariances);
  Gather({}, variances);
}

}  // namespace chaintag
