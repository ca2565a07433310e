#include "model/trainer/weight_choice.h"

#include <algorithm>
#include <deque>

#include "model/core/limits.h"
#include "model/core/system.h"
#include "model/lattice/lattice.h"
#include "model/trainer/algorithms.h"
#include "model/trainer/feature_counts.h"

namespace chaintag {
namespace {

class TableChooser {
 public:
  TableChooser(FeatureKind kind, const TrainingData& data, const TrainOptions& options,
               const OccurrenceIndex& sightings, const Model* init, ThreadTeam& team)
      : kind_(kind),
        data_(data),
        options_(options),
        labels_(data.model.info.labels.size()),
        outcomes_(kind == FeatureKind::kState ? labels_ : labels_ * labels_),
        old_labels_(init != nullptr ? init->info.labels.size() : 0),
        has_old_lines_(init != nullptr && init->features.text == data.model.features.text) {
    AddTransitions(sightings);
    AddEntries(sightings, team);
    if (init != nullptr) AddInherited(*init);
    if (init != nullptr || PrefixesOverlap()) LinkSameNames();
  }

  // At most this many.
  size_t WeightCount() {
    size_t count = 0;
    EachFeature(
        [&](const Source& feature) { count += HasAll(feature) ? outcomes_ : merged_.size(); });
    return count;
  }

  FeatureTable Build(Buffer<WeightUse>& uses) {
    FeatureTableBuilder builder;
    EachFeature([&](const Source& feature) {
      const float mean_square = feature.squares > 0 ? feature.squares / feature.weighted : 1;
      const auto add = [&](const Tally& tally) {
        builder.AddWeight(tally.outcome, tally.initial);
        const bool has_old_labels =
            tally.outcome % labels_ < old_labels_ && tally.outcome / labels_ < old_labels_;
        uses.push_back({tally.count, feature.weighted, mean_square,
                        has_old_labels && (feature.is_inherited || has_old_lines_)});
      };
      if (HasAll(feature)) {
        auto tally = merged_.begin();
        for (uint32_t outcome = 0; outcome < outcomes_; ++outcome) {
          add(tally != merged_.end() && tally->outcome == outcome ? *tally++
                                                                  : Tally{outcome, 0, 0});
        }
      } else {
        std::for_each(merged_.begin(), merged_.end(), add);
      }
      builder.EndFeature(feature.prefix, feature.body);
    });
    return std::move(builder).Build();
  }

 private:
  FeatureCounts& NewCounts() { return counts_.emplace_back(kind_, labels_); }

  bool HasAll(const Source& feature) const {
    return feature.is_transition ||
           (options_.weights == WeightSet::kAll && feature.occurrences != 0);
  }

  void AddTransitions(const OccurrenceIndex& sightings) {
    FeatureCounts& counts = NewCounts();
    for (const Group& group : data_.extractor.groups()) {
      if (group.kind == kind_ && group.role == Group::Role::kTransition)
        counts.AddTransition(sightings, group.members[0].prefix);
    }
    counts.Seal();
  }

  // The commonest come first, so that their rows end up together in the cache. Rare ones follow in
  // the order in which a pass meets them.
  void AddEntries(const OccurrenceIndex& sightings, ThreadTeam& team) {
    const auto& entries = data_.examples.entries();
    const std::vector<Group>& groups = data_.extractor.groups();
    std::vector<std::tuple<int32_t, uint32_t, uint32_t>> order;
    for (uint32_t entry = 0; entry < entries.size(); ++entry) {
      const auto seen = sightings.Of(entry);
      if (groups[entries[entry].group].kind == kind_ && !seen.empty())
        order.emplace_back(-std::ssize(seen), seen[0].place, entry);
    }
    std::sort(order.begin(), order.end());
    // The runs grow longer as their entries grow rarer, which about evens their work.
    std::vector<size_t> starts{0};
    while (starts.back() < order.size())
      starts.push_back(std::min(order.size(), starts.back() + starts.back() / 2 + 16));
    const size_t first = counts_.size();
    for (size_t run = 1; run < starts.size(); ++run) NewCounts();
    team.ParallelFor(starts.size() - 1, [&](size_t run) {
      for (size_t index = starts[run]; index < starts[run + 1]; ++index) {
        const uint32_t entry = std::get<2>(order[index]);
        for (const GroupMember& member : groups[entries[entry].group].members)
          counts_[first + run].AddSeen(
              sightings, {.prefix = member.prefix, .body = data_.examples.BodyOf(entry)}, entry,
              member.slot);
      }
      counts_[first + run].Seal();
    });
  }

  // The earlier model's labels come first, so they keep their numbers. A feature that no line
  // of the new template can produce is dropped.
  void AddInherited(const Model& init) {
    FeatureCounts& counts = NewCounts();
    const FeatureTable& table = init.weights.Table(kind_);
    const std::vector<std::string_view> prefixes = Prefixes();
    for (size_t feature = 0; feature < table.size(); ++feature) {
      const std::string name = table.Name(feature);
      if (std::none_of(prefixes.begin(), prefixes.end(),
                       [&](std::string_view prefix) { return name.starts_with(prefix); }))
        continue;
      merged_.clear();
      for (size_t weight = table.Begin(feature); weight < table.End(feature); ++weight) {
        const uint32_t outcome = table.Outcome(feature, weight);
        merged_.push_back(
            {static_cast<uint32_t>(outcome / old_labels_ * labels_ + outcome % old_labels_), 0,
             table.weights[weight]});
      }
      counts.AddInherited({.prefix = table.prefixes[table.entries[feature].prefix],
                           .body = table.bodies[table.entries[feature].body]},
                          merged_);
    }
    counts.Seal();
  }

  std::vector<std::string_view> Prefixes() const {
    std::vector<std::string_view> prefixes;
    for (const Group& group : data_.extractor.groups()) {
      for (const GroupMember& member : group.members) {
        if (group.kind == kind_) prefixes.push_back(member.prefix);
      }
    }
    std::sort(prefixes.begin(), prefixes.end());
    return prefixes;
  }

  // Only then can two lines expand to the same name.
  bool PrefixesOverlap() const {
    const std::vector<std::string_view> prefixes = Prefixes();
    return std::adjacent_find(prefixes.begin(), prefixes.end(),
                              [](std::string_view a, std::string_view b) {
                                return b.starts_with(a);
                              }) != prefixes.end();
  }

  template <class Visit>
  void EachSource(const Visit& visit) {
    for (FeatureCounts& counts : counts_)
      std::for_each(counts.sources().begin(), counts.sources().end(), std::ref(visit));
  }

  void LinkSameNames() {
    size_t count = 0;
    for (FeatureCounts& counts : counts_) count += counts.sources().size();
    absl::flat_hash_map<uint64_t, Source*> last_named;
    last_named.reserve(count);
    EachSource([&](Source& source) {
      const auto [last, is_new] =
          last_named.try_emplace(NameId(HashText(source.prefix), HashText(source.body)), &source);
      source.is_first = is_new;
      if (!is_new) std::exchange(last->second, &source)->next = &source;
    });
  }

  // Calls `visit` with the sum of each kept feature's sources, and its tallies in `merged_`.
  template <class Visit>
  void EachFeature(const Visit& visit) {
    EachSource([&](const Source& first) {
      if (!first.is_first) return;
      Source sum{.prefix = first.prefix, .body = first.body};
      merged_.clear();
      for (const Source* source = &first; source != nullptr; source = source->next) {
        merged_.insert(merged_.end(), source->tallies, source->tallies + source->tally_count);
        sum.occurrences += source->occurrences;
        sum.weighted += source->weighted;
        sum.squares += source->squares;
        sum.is_inherited |= source->is_inherited;
        sum.is_transition |= source->is_transition;
      }
      if (sum.occurrences < options_.min_count && !sum.is_inherited && !sum.is_transition) return;
      SumEqualOutcomes();
      visit(sum);
    });
  }

  void SumEqualOutcomes() {
    if (merged_.size() < 2) return;
    std::sort(merged_.begin(), merged_.end(),
              [](const Tally& a, const Tally& b) { return a.outcome < b.outcome; });
    size_t last = 0;
    for (size_t i = 1; i < merged_.size(); ++i) {
      if (merged_[i].outcome != merged_[last].outcome) {
        merged_[++last] = merged_[i];
      } else {
        merged_[last].count += merged_[i].count;
        merged_[last].initial += merged_[i].initial;
      }
    }
    merged_.resize(last + 1);
  }

  const FeatureKind kind_;
  const TrainingData& data_;
  const TrainOptions& options_;
  const size_t labels_;
  const size_t outcomes_;
  const size_t old_labels_;
  const bool has_old_lines_;
  std::deque<FeatureCounts> counts_;
  std::vector<Tally> merged_;
};

absl::Status CheckMemory(const TrainingData& data, const TrainOptions& options, size_t weights,
                         size_t occurrences, bool has_init) {
  size_t longest = 0;
  for (size_t index = 0; index < data.examples.size(); ++index)
    longest = std::max(longest, data.examples[index].length);
  const size_t labels = data.model.info.labels.size();
  // A weight takes about three floats when packed and as many for each thread's gradient, and more
  // in the model and in the optimiser's vectors. A thread holds six numbers a label for its longest
  // sequence.
  const size_t packed = options.weights == WeightSet::kAll ? 2 : 3;
  const size_t floats = weights * (packed * (1 + options.threads) + (has_init ? 8 : 4) +
                                   VectorsKeptBy(options.algorithm)) +
                        options.threads * StrideFor(labels) * (6 * longest + 8 * labels);
  const size_t need = ResidentMemory() + floats * sizeof(float) + occurrences * sizeof(Hit);
  const size_t limit = MemoryGuard(options).limit();
  constexpr size_t kMostWeights = size_t{1} << 30;
  if (need <= limit && weights < kMostWeights) return absl::OkStatus();
  const auto mebibytes = [](size_t bytes) { return bytes >> 20; };
  return absl::ResourceExhaustedError(
      fmt::format("training {} would need about {} MiB, but {}. To cut that, use {}--min-count 2 "
                  "or more, --algorithm sgd, or fewer --threads",
                  Counted(weights, "weight"), mebibytes(need),
                  need > limit ? fmt::format("there are {} MiB", mebibytes(limit))
                               : fmt::format("the limit is {} weights", kMostWeights),
                  options.weights == WeightSet::kAll ? "--weights seen, " : ""));
}

// `rows` rows of one weight a label, starting from the earlier model's where it has them.
Array<float> DenseWeights(size_t rows, size_t labels, std::span<const float> inherited) {
  std::vector<float> values(rows * labels);
  const size_t old_labels = rows == 0 ? 0 : inherited.size() / rows;
  for (size_t i = 0; i < rows * old_labels; ++i)
    values[i / old_labels * labels + i % old_labels] = inherited[i];
  return Array<float>(std::move(values));
}

}  // namespace

absl::StatusOr<ChosenWeights> ChooseWeights(const TrainingData& data,
                                            std::span<const size_t> training,
                                            const TrainOptions& options, const Model* init,
                                            ThreadTeam& team) {
  const size_t labels = data.model.info.labels.size();
  const size_t dimension = data.model.info.input.dimension;
  // New names may all be added to the earlier model's.
  if (init != nullptr && data.examples.body_bytes() + init->weights.states.bodies.bytes.size() +
                                 init->weights.edges.bodies.bytes.size() >
                             kMaxNameBytes)
    return TooManyNameBytes();
  CHAINTAG_TRY(MemoryGuard(options).Check(data.examples.BytesToCount()));
  std::optional<OccurrenceIndex> sightings(std::in_place, data, training);
  TableChooser states(FeatureKind::kState, data, options, *sightings, init, team);
  TableChooser edges(FeatureKind::kEdge, data, options, *sightings, init, team);
  const size_t count = states.WeightCount() + edges.WeightCount() + (dimension + 2) * labels;
  CHAINTAG_TRY(CheckMemory(data, options, count, sightings->sightings.size(), init != nullptr));
  // Only counting needs them, and what follows is when memory peaks.
  sightings.reset();

  ChosenWeights chosen{data.model.weights, {}};
  chosen.uses.reserve(count);
  Weights& weights = chosen.weights;
  weights.states = states.Build(chosen.uses);
  weights.edges = edges.Build(chosen.uses);
  const Weights& inherited = init != nullptr ? init->weights : data.model.weights;
  weights.start = DenseWeights(options.start_stop ? 1 : 0, labels, inherited.start);
  weights.stop = DenseWeights(options.start_stop ? 1 : 0, labels, inherited.stop);
  weights.vector_matrix = DenseWeights(dimension, labels, inherited.vector_matrix);
  const auto spread_evenly = [labels](size_t occurrences) {
    return WeightUse{static_cast<float>(occurrences) / static_cast<float>(labels),
                     static_cast<float>(occurrences)};
  };
  chosen.uses.insert(chosen.uses.end(), 2 * weights.start.size(), spread_evenly(training.size()));
  chosen.uses.insert(chosen.uses.end(), weights.vector_matrix.size(),
                     spread_evenly(data.training_positions));
  const size_t first_dense = weights.states.weights.size() + weights.edges.weights.size();
  for (size_t weight = first_dense; init != nullptr && weight < chosen.uses.size(); ++weight)
    chosen.uses[weight].was_possible = (weight - first_dense) % labels < init->info.labels.size();
  return chosen;
}

}  // namespace chaintag
