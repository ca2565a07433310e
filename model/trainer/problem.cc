#include "model/trainer/problem.h"

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/dataset/scheme_choice.h"
#include "model/lattice/lane_pass.h"
#include "model/optimize/vector_math.h"
#include "model/trainer/weight_choice.h"

namespace chaintag {

namespace {

constexpr double kLeastPenalty = 0.05;

// Examples of like length share a batch, so that a LanePass keeps its lanes full.
std::vector<size_t> LongestFirst(const Examples& examples, std::span<const size_t> indexes) {
  std::vector<size_t> order(indexes.begin(), indexes.end());
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return examples[a].length > examples[b].length; });
  return order;
}

bool ArePlain(const std::vector<ExampleBatch>& batches) {
  for (const ExampleBatch& batch : batches) {
    for (const ExampleBatch::Member& member : batch.members) {
      const Example& example = *member.example;
      if (member.is_partial || !example.vectors.empty() ||
          std::any_of(example.occurrences.begin(), example.occurrences.end(),
                      [](const Occurrence& each) { return each.value != 1 && each.value != 0; }))
        return false;
    }
  }
  return true;
}

// The earlier model's data pinned a weight down in proportion to how common its feature was, and a
// change to it disturbs as much. That data is gone, but the new shows which features are common.
Buffer<float> StiffnessFrom(std::span<const WeightUse> uses) {
  constexpr float kForFeatureEverywhere = 2500;
  // In a few sentences every feature would look common.
  constexpr float kUnseenPositions = 1000;
  float positions = 0;
  for (const WeightUse& use : uses) positions = std::max(positions, use.feature);
  Buffer<float> stiffness;
  stiffness.reserve(uses.size());
  for (const WeightUse& use : uses) {
    const float share = std::max(0.0F, use.feature - 1) / (positions + kUnseenPositions);
    stiffness.push_back(use.was_possible ? 1 + kForFeatureEverywhere * share : 1);
  }
  return stiffness;
}

// A few corrections are learned by small margins, which must hold under the bias that the model
// keeps. Much data has margins to spare, and would only learn to cancel the bias.
Array<float> BiasToWithstand(const Model& init, const TrainingData& data) {
  constexpr float kFewPositions = 10'000;
  std::vector<float> bias(data.model.info.labels.size());
  std::transform(init.weights.bias.begin(), init.weights.bias.end(), bias.begin(),
                 [&](float amount) {
                   return amount * kFewPositions /
                          (kFewPositions + static_cast<float>(data.training_positions));
                 });
  return Array<float>(std::move(bias));
}

}  // namespace

absl::StatusOr<Problem> Problem::Build(const TrainingData& data, const Split& split,
                                       const TrainOptions& options, const Model* init,
                                       ThreadTeam& team, bool is_anchor) {
  Problem problem;
  problem.data_ = &data;
  const Split order{LongestFirst(data.examples, split.training),
                    LongestFirst(data.examples, split.held_out), split.is_rehearsal};
  {
    CHAINTAG_ASSIGN(ChosenWeights chosen, ChooseWeights(data, order, options, init, team));
    // What choosing freed would otherwise stay resident.
    malloc_trim(0);
    problem.initial_ = std::move(chosen.weights);
    if (is_anchor) {
      problem.anchor_ = problem.initial_.Flatten();
      problem.stiffness_ = StiffnessFrom(chosen.uses);
      if (!options.bias) problem.initial_.bias = BiasToWithstand(*init, data);
    }
    problem.variances_.reserve(chosen.uses.size());
    problem.inverse_mean_squares_.reserve(chosen.uses.size());
    const auto labels = static_cast<float>(data.model.info.labels.size());
    problem.frozen_ = VariableSet::None(chosen.uses.size());
    for (const WeightUse& use : chosen.uses) {
      problem.frozen_.Add(problem.variances_.size(), use.is_held_out);
      // Σ p (1 - p) over its feature's occurrences, if p were its share of them; plus the same at
      // the start.
      const float rest = std::max(0.0F, use.feature - use.with_label);
      problem.variances_.push_back(use.with_label * (rest + 1) / (use.feature + 1) +
                                   use.feature / labels);
      problem.inverse_mean_squares_.push_back(
          use.feature == 0 ? 0 : 1 / std::max(use.mean_square, 1e-30F));
    }
  }
  CHAINTAG_ASSIGN(problem.scorer_, Scorer::Create(data.extractor, data.model.info, problem.initial_,
                                                  &problem.indexes_));

  problem.packed_weights_ = VariableSet::None(problem.size());
  for (size_t weight = 0; weight < problem.size(); ++weight)
    problem.packed_weights_.Add(weight, problem.indexes_.first[weight] != WeightIndexes::kNowhere);

  const Buffer<Examples::Entry>& entries = data.examples.entries();
  Buffer<Row> entry_rows(entries.size());
  ForEachBlock(team, entries.size(), [&](size_t begin, size_t count) {
    const auto index_of = [&](size_t entry) -> const RowIndex& {
      return problem.scorer_.layout().index(data.extractor.groups()[entries[entry].group].scope);
    };
    for (size_t entry = begin; entry < begin + count; ++entry)
      __builtin_prefetch(index_of(entry).view().AddressOf(entries[entry].key), 0, 2);
    for (size_t entry = begin; entry < begin + count; ++entry)
      entry_rows[entry] = index_of(entry).Find(entries[entry].key);
  });
  problem.scorer_.ReleaseIndexes();
  const bool takes_batches =
      options.algorithm == Algorithm::kLbfgs || options.algorithm == Algorithm::kNewton;
  problem.word_rows_ =
      WordRows(data.examples, entry_rows, takes_batches, team.size(), problem.scorer_);
  // A batch's scores should fit in the cache, and every thread should get many batches.
  constexpr size_t kScoresInBatch = 32768;
  const size_t places_in_batch = std::min(kScoresInBatch / problem.scorer_.stride(),
                                          data.training_positions / (16 * options.threads)) +
                                 1;
  problem.training_ =
      problem.MakeBatches(order.training, takes_batches ? places_in_batch : 0, entry_rows, team);
  problem.held_out_ = problem.MakeBatches(order.held_out, places_in_batch, entry_rows, team);
  if (split.is_rehearsal && !takes_batches)
    problem.held_out_singly_ = problem.MakeBatches(order.held_out, 0, entry_rows, team);
  problem.has_plain_features_ =
      ArePlain(problem.training_) && (!split.is_rehearsal || ArePlain(problem.held_out_));
  problem.word_rows_.Seal();
  for (const std::vector<ExampleBatch>* batches : {&problem.training_, &problem.held_out_}) {
    for (const ExampleBatch& batch : *batches) {
      if (batch.places() * problem.scorer_.stride() <= INT32_MAX) continue;
      return At(data.examples.LineOf(*batch.members.back().example, 0),
                TooLarge("the sequence needs more than the limit of 8 GiB of scores; split it"));
    }
  }
  return problem;
}

void Problem::EndRehearsal() {
  std::ranges::move(held_out_singly_.empty() ? held_out_ : held_out_singly_,
                    std::back_inserter(training_));
  held_out_.clear();
  held_out_singly_.clear();
  frozen_ = VariableSet::None(size());
}

std::vector<ExampleBatch> Problem::MakeBatches(std::span<const size_t> indexes,
                                               size_t places_in_batch,
                                               std::span<const Row> entry_rows,
                                               ThreadTeam& team) const {
  const Examples& examples = data_->examples;
  const ModelInfo& info = data_->model.info;
  const size_t margin = data_->extractor.margin();
  std::vector<ExampleBatch> batches;
  const auto is_full = [&](const ExampleBatch& batch) {
    constexpr size_t kMostScores = size_t{1} << 20;
    return batch.places() >= places_in_batch &&
           (places_in_batch == 0 || batch.members.size() % LanePass::kMostLanes == 0 ||
            batch.places() * scorer_.stride() >= kMostScores);
  };
  for (const size_t index : indexes) {
    const Example& example = examples[index];
    if (batches.empty() || is_full(batches.back()))
      batches.emplace_back().hits.layout.margin = margin;
    ExampleBatch& batch = batches.back();
    bool is_partial = false;
    for (size_t position = 0; position < example.length; ++position) {
      const std::span<const Label> labels = examples.LabelsAt(example, position);
      is_partial |= labels.size() != 1 || labels[0] >= info.labels.size();
    }
    const bool is_possible = index < data_->training_count || !info.scheme_enforced ||
                             !FirstBreak(examples, example, info.labels);
    batch.hits.layout.Add(example.length);
    batch.members.push_back(
        {batch.hits.layout.extents.back(), &example, is_possible ? example.weight : 0, is_partial});
  }
  team.ParallelFor(batches.size(), [&](size_t index) {
    FindHits(entry_rows, places_in_batch == 0, batches[index]);
  });
  return batches;
}

void Problem::FindHits(std::span<const Row> entry_rows, bool is_alone, ExampleBatch& batch) const {
  BatchHits& hits = batch.hits;
  Buffer<Hit> edge_hits;
  batch.labels.resize(batch.places());
  for (const ExampleBatch::Member& member : batch.members) {
    const Example& example = *member.example;
    if (!example.vectors.empty()) hits.vectors.emplace_back(example.vectors);
    if (!member.is_partial)
      std::copy_n(data_->examples.LabelsAt(example, 0).data(), example.length,
                  &batch.labels[member.first]);
    word_rows_.AddHits(data_->examples, example, member.first - hits.layout.margin, entry_rows,
                       hits.loose);
    for (size_t i = 0; i < example.occurrences.size(); ++i) {
      const auto [entry, position, value] = example.occurrences[i];
      const Row row = entry_rows[entry];
      if (row.shape == 0 || value == 0) continue;
      (i < example.state_count ? hits.loose : edge_hits)
          .push_back({row, static_cast<int32_t>(member.first + position), value});
    }
  }
  scorer_.layout().AddBoundaryHits(hits);
  if (data_->extractor.has_edge_keys()) hits.SetEdges(edge_hits);
  if (!is_alone) return hits.MakeStrands(scorer_.stride());
  hits.loose.shrink_to_fit();
}

// The inverse of a weight's own curvature would be Newton's step if weights were independent. But
// features come in overlapping families, and its fourth root takes far fewer iterations. With L1,
// where the rarest weights wait their turn, the cube of that root does.
Buffer<float> Problem::StepScales(double l2, bool has_l1, ThreadTeam& team) const {
  constexpr float kDamping = 2;
  Buffer<float> scales(size());
  const auto penalty = static_cast<float>(std::max(l2, kLeastPenalty));
  ForEachBlock(team, size(), [&](size_t begin, size_t count) {
    for (size_t weight = begin; weight < begin + count; ++weight) {
      // In units where the feature's values are about 1. Tiny values leave only the penalty to
      // curve it.
      const float unit = InverseMeanSquare(weight);
      const float curvature =
          (penalty * StiffnessOf(weight) * unit + variances_[weight]) / std::max(unit, 1.0F);
      const float root = std::sqrt(std::sqrt(curvature + (has_l1 ? kDamping : 0)));
      scales[weight] = unit == 0 ? 0 : std::min(unit, 1.0F) / (has_l1 ? root * root * root : root);
    }
  });
  return scales;
}

void Problem::MeasuredStepScales(double l2, std::span<const float> variances,
                                 std::span<float> scales) const {
  const size_t states = initial_.states.weights.size();
  // The rest, and those of word vectors, are not measured. They are taken to have fallen as the
  // others did, and somewhat more.
  constexpr double kFurther = 0.3;
  const auto is_measured = [&](size_t weight) {
    return weight < states && (InverseMeanSquare(weight) == 1 || InverseMeanSquare(weight) == 0);
  };
  double measured = 1;
  double guessed = 1;
  for (size_t weight = 0; weight < states; ++weight) {
    measured += is_measured(weight) ? variances[weight] : 0;
    guessed += is_measured(weight) ? variances_[weight] : 0;
  }
  const auto fall = static_cast<float>(kFurther * measured / guessed);
  const auto penalty = static_cast<float>(2 * std::max(l2, kLeastPenalty));
  for (size_t weight = 0; weight < size(); ++weight) {
    if (scales[weight] == 0) continue;
    const float variance = is_measured(weight)
                               ? variances[weight]
                               : fall * variances_[weight] / InverseMeanSquare(weight);
    scales[weight] = 1 / std::sqrt(penalty * StiffnessOf(weight) + variance);
  }
}

template <class Value>
void Problem::Pack(const VariableSet& weights, const Value& value, float* packed,
                   ThreadTeam& team) const {
  ForEachBlock(team, size(), [&](size_t begin, size_t count) {
    weights.EachShared(packed_weights_, begin, count,
                       [&](size_t weight) { packed[indexes_.first[weight]] = value(weight); });
  });
  for (const auto& [weight, at] : indexes_.further) packed[at] = value(weight);
  team.ParallelFor(word_rows_.parts(), [&](size_t part) { word_rows_.Sum(part, packed); });
}

void Problem::PackDirection(std::span<const float> direction, float* packed,
                            ThreadTeam& team) const {
  Pack(packed_weights_, [&](size_t weight) { return direction[weight]; }, packed, team);
}

Buffer<float> Problem::PointOf(const Weights& weights) const {
  Buffer<float> point = weights.Flatten();
  std::transform(anchor_.begin(), anchor_.end(), point.begin(), point.begin(),
                 [](float anchor, float weight) { return weight - anchor; });
  return point;
}

Weights Problem::WeightsAt(std::span<const float> point, float temperature) const {
  Buffer<float> values(size());
  for (size_t weight = 0; weight < size(); ++weight)
    values[weight] = WeightAt(point, weight) / temperature;
  return initial_.WithValues(values);
}

void Problem::SetWeights(std::span<const float> point, ThreadTeam& team) {
  SetWeights(point, packed_weights_, {}, team);
  scorer_.RefreshTransitions();
}

void Problem::SetWeights(std::span<const float> point, const VariableSet& changed,
                         std::span<const uint32_t> offsets, ThreadTeam& team) {
  Pack(
      changed, [&](size_t weight) { return WeightAt(point, weight); }, scorer_.mutable_packed(),
      team);
  for (const uint32_t offset : offsets) scorer_.RefreshTransition(offset);
}

}  // namespace chaintag
