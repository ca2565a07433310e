#include "model/trainer/objective.h"

#include <algorithm>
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
  team.ParallelFor(shards_.size(), [this](size_t index) { FindTouched(index); });
}

void Objective::EachWordPart(size_t shard, absl::FunctionRef<void(size_t)> visit) const {
  for (size_t part = shard; part < problem_.word_rows().parts(); part += shards_.size())
    visit(part);
}

// Most state features are rare, and so in few shards.
void Objective::FindTouched(size_t index) {
  Shard& shard = shards_[index];
  const Scorer& scorer = problem_.scorer();
  shard.gradient.assign(scorer.packed().size(), 0);
  std::vector<uint8_t> is_touched(scorer.packed().size() / Row::kPairsAtOnce + 1);
  const auto mark = [&](Row row) {
    std::fill_n(&is_touched[row.begin / Row::kPairsAtOnce], row.size() / Row::kPairsAtOnce, 1);
  };
  for (const ExampleBatch* batch : shard.batches) {
    for (const Hit& hit : batch->hits.loose) mark(hit.row);
    for (const RowUses& use : batch->hits.uses) mark(use.row);
  }
  EachWordPart(index, [&](size_t part) {
    for (const Hit& hit : problem_.word_rows().HitsOf(part)) mark(hit.row);
  });
  const size_t states = problem_.initial().states.weights.size();
  shard.touched = VariableSet::None(size());
  for (size_t weight = 0; weight < size(); ++weight) {
    const uint32_t at = problem_.indexes().first[weight];
    shard.touched.Add(weight, at != WeightIndexes::kNowhere &&
                                  (weight >= states || is_touched[at / Row::kPairsAtOnce] != 0));
  }
}

void Objective::RunShards(Wanted wanted) {
  const bool clears = has_leftovers_ && wanted != Wanted::kNarrowGradient;
  has_leftovers_ = wanted == Wanted::kNarrowGradient;
  team_.ParallelFor(shards_.size(), [&](size_t index) {
    Shard& shard = shards_[index];
    if (clears) {
      std::fill(shard.gradient.begin(), shard.gradient.end(), 0.0F);
      shard.pass.TakeTransitionDerivatives();
    }
    Run(shard, wanted);
  });
  const WordRows& words = problem_.word_rows();
  if (words.parts() == 0) return;
  team_.ParallelFor(shards_.size(), [&](size_t index) {
    const FlushDenormals flush;
    float* gradient = shards_[index].gradient.data();
    EachWordPart(index, [&](size_t part) {
      for (Shard& other : shards_) {
        if (other.gradient.data() != gradient)
          words.MoveGradients(part, other.gradient.data(), gradient);
      }
      words.SpreadGradients(part, problem_.scorer().packed().data(), gradient);
    });
  });
}

void Objective::Run(Shard& shard, Wanted wanted) {
  constexpr size_t kPlacesInFloatSum = 4096;
  const FlushDenormals flush;
  const Scorer& scorer = problem_.scorer();
  const auto add_gradients = [&](std::span<const Hit> hits, const float* derivatives) {
    AddRowGradients(scorer.packed().data(), hits, scorer.stride(), derivatives,
                    shard.gradient.data());
  };
  const bool counts_all = wanted != Wanted::kNarrowGradient;
  const LaneSteps steps{scorer.transitions(), is_sparse_ ? &*sparse_ : nullptr, counts_all};
  BatchPass& pass = shard.pass;
  double loss = 0;
  size_t unsettled_places = 0;
  for (const ExampleBatch* const next : shard.batches) {
    // A step that went much too far has scores that only the slow pass can hold.
    if (loss > ceiling_) {
      loss = INFINITY;
      break;
    }
    const ExampleBatch& batch = *next;
    pass.Score(batch);
    if (wanted == Wanted::kHessianProduct) {
      pass.ScoreDirection(packed_direction_.data());
    } else {
      loss += pass.AddLogLoss(steps, add_gradients);
    }
    for (const ExampleBatch::Member& member : batch.members) {
      if (wanted == Wanted::kHessianProduct) pass.AddLogLossCurvature(member, add_gradients);
      if (wanted == Wanted::kVariances) pass.KeepVariances(member);
    }
    scorer.AddStateGradients(batch.hits, pass.state_derivatives(), shard.gradient.data());
    if ((unsettled_places += batch.places()) < kPlacesInFloatSum) continue;
    counts_all ? pass.SettleTransitionDerivatives()
               : pass.SettleTransitionDerivatives(moving_transitions_);
    unsettled_places = 0;
  }
  const std::span<const Hit> transitions = scorer.layout().transition_hits();
  if (counts_all) {
    add_gradients(transitions, pass.TakeTransitionDerivatives());
  } else {
    for (const uint32_t offset : moving_transitions_) {
      const float derivative = pass.TakeTransitionDerivative(offset);
      for (const Hit& hit : transitions) shard.gradient[hit.row.begin + offset] += derivative;
    }
  }
  // Rounding can take a loss that is all but 0 below it.
  shard.loss = loss < 0 ? 0 : loss;
}

double Objective::Gather(Wanted wanted, std::span<const float> point, std::span<float> out) {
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
          const VariableSet& asked = wanted == Wanted::kNarrowGradient ? *moving_ : shard.touched;
          shard.touched.EachShared(asked, begin, count, [&](size_t weight) {
            out[weight] += std::exchange(gradient[indexes.first[weight]], 0);
          });
        }
      });
  for (Shard& shard : shards_) {
    for (const auto& [weight, at] : indexes.further)
      out[weight] += std::exchange(shard.gradient[at], 0);
  }
  return sums[0];
}

void Objective::Narrow(const VariableSet& moving) {
  moving_ = &moving;
  has_weights_ = false;
  moving_transitions_.clear();
  const auto note = [&](uint32_t at) {
    if (const auto offset = problem_.TransitionAt(at)) moving_transitions_.push_back(*offset);
  };
  const size_t first =
      problem_.initial().states.weights.size() / VariableSet::kBits * VariableSet::kBits;
  moving.Each(first, size() - first,
              [&](size_t weight) { note(problem_.indexes().first[weight]); });
  for (const auto& [weight, at] : problem_.indexes().further) {
    if (moving.Has(weight)) note(at);
  }
  std::ranges::sort(moving_transitions_);
  moving_transitions_.erase(std::ranges::unique(moving_transitions_).begin(),
                            moving_transitions_.end());
}

void Objective::SetWeights(std::span<const float> weights) {
  const Transitions& transitions = problem_.scorer().transitions();
  if (has_weights_) {
    problem_.SetWeights(weights, *moving_, moving_transitions_, team_);
  } else {
    problem_.SetWeights(weights, team_);
    has_weights_ = moving_ != nullptr;
    if (has_weights_) sparse_ = SparseFactors::Create(transitions, moving_transitions_);
  }
  is_sparse_ = sparse_ && sparse_->Refresh(transitions);
}

double Objective::Differentiate(Wanted wanted, std::span<const float> weights,
                                std::span<float> gradient) {
  SetWeights(weights);
  RunShards(wanted);
  double value = l2_ * Gather(wanted, weights, gradient);
  for (const Shard& shard : shards_) value += shard.loss;
  return value;
}

double Objective::Evaluate(std::span<const float> weights, std::span<float> gradient) {
  return Differentiate(Wanted::kGradient, weights, gradient);
}

double Objective::EvaluateNarrowly(std::span<const float> weights, std::span<float> gradient) {
  return Differentiate(Wanted::kNarrowGradient, weights, gradient);
}

void Objective::MultiplyHessian(std::span<const float> direction, std::span<float> product) {
  if (packed_direction_.empty()) {
    // The copy keeps the sparse rows' offsets. What is ruled out stays so, and does not move.
    packed_direction_ = problem_.scorer().packed();
    std::replace(packed_direction_.begin(), packed_direction_.end(), kForbidden, 0.0F);
  }
  problem_.PackDirection(direction, packed_direction_.data(), team_);
  RunShards(Wanted::kHessianProduct);
  Gather(Wanted::kHessianProduct, direction, product);
}

// Counts only hint at the curvature. Once the model is roughly right, each state weight's can be
// measured, as Σ p (1 - p) over its occurrences.
bool Objective::ImprovePreconditioner(std::span<float> diagonal, std::span<float> scratch) {
  if (!problem_.has_plain_features()) return false;
  RunShards(Wanted::kVariances);
  Gather(Wanted::kVariances, {}, scratch);
  problem_.MeasuredStepScales(l2_, scratch, diagonal);
  return true;
}

}  // namespace chaintag
