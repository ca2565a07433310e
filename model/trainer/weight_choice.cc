#include "model/trainer/weight_choice.h"

#include <algorithm>
#include <deque>

#include "model/core/limits.h"
#include "model/core/system.h"
#include "model/dataset/memory_guard.h"
#include "model/lattice/lattice.h"
#include "model/trainer/algorithms.h"
#include "model/trainer/feature_counts.h"

namespace chaintag {
namespace {

// A weight that is about to be made.
struct Candidate {
  uint32_t outcome;
  float count;
  float initial;
  bool is_held_out = false;
  float sum = 0;
};

class TableChooser {
 public:
  TableChooser(FeatureKind kind, const TrainingData& data, const TrainOptions& options,
               const OccurrenceIndex& index, const Model* init, ThreadTeam& team)
      : kind_(kind),
        data_(data),
        options_(options),
        init_(init),
        labels_(data.model.info.labels.size()),
        outcomes_(kind == FeatureKind::kState ? labels_ : labels_ * labels_),
        old_labels_(init != nullptr ? init->info.labels.size() : 0),
        has_old_lines_(init != nullptr && init->features.text == data.model.features.text) {
    for (const Group& group : data_.extractor.groups()) {
      first_prefixes_.push_back(prefixes_.size());
      for (const GroupMember& member : group.members) {
        if (group.kind == kind_) prefixes_.push_back(member.prefix);
      }
    }
    const bool shares_names = init != nullptr || PrefixesOverlap();
    AddTransitions(index);
    if (kind_ == FeatureKind::kState || data.extractor.has_edge_keys()) AddEntries(index, team);
    if (init != nullptr) AddInherited(*init);
    if (shares_names) LinkSameNames();
    EachFeature([&](const Source& first, const Source& sum) {
      ++feature_count_;
      weight_count_ += HasAll(sum) ? outcomes_ : sum.tally_count;
      body_bytes_ += BodyOf(first).size();
    });
  }

  // At most this many.
  size_t weight_count() const { return weight_count_; }

  FeatureTable Build(Buffer<WeightUse>& uses) && {
    FeatureTableBuilder builder;
    builder.Reserve(feature_count_, weight_count_, body_bytes_);
    std::vector<Candidate> candidates;
    EachFeature([&](const Source& first, const Source& sum) {
      const float mean_square = sum.squares > 0 ? sum.squares / sum.weighted : 1;
      const bool had_feature = sum.is_inherited || has_old_lines_;
      const auto add = [&](const Candidate& weight) {
        const bool is_wanted = IsWanted(weight, sum);
        // Transitions are always a whole matrix, in which one that is never used stays at 0.
        if (!is_wanted && !sum.is_transition) return;
        builder.AddWeight(weight.outcome, weight.initial);
        uses.push_back({weight.count, is_wanted ? sum.weighted : 0, mean_square,
                        had_feature && weight.outcome % labels_ < old_labels_ &&
                            weight.outcome / labels_ < old_labels_,
                        weight.is_held_out && !HasAll(sum)});
      };
      Merge(first, candidates);
      if (HasAll(sum)) {
        auto next = candidates.begin();
        for (uint32_t outcome = 0; outcome < outcomes_; ++outcome) {
          add(next != candidates.end() && next->outcome == outcome ? *next++
                                                                   : Candidate{outcome, 0, 0});
        }
      } else {
        std::for_each(candidates.begin(), candidates.end(), add);
      }
      builder.EndFeature(prefixes_[first.prefix], BodyOf(first));
    });
    counts_.clear();
    return std::move(builder).Build();
  }

 private:
  FeatureCounts& NewCounts() { return counts_.emplace_back(kind_, labels_); }

  std::string_view BodyOf(const Source& source) const {
    if (source.is_transition) return "";
    return source.is_inherited ? init_->weights.Table(kind_).bodies[source.body]
                               : data_.examples.BodyOf(source.body);
  }

  bool HasAll(const Source& feature) const {
    return feature.is_transition ||
           (options_.weights == WeightSet::kAll && feature.occurrences != 0);
  }

  bool IsWanted(const Candidate& weight, const Source& feature) const {
    if (weight.initial != 0) return true;
    if (feature.is_transition && options_.transitions == WeightSet::kSeen && weight.count == 0)
      return false;
    return !options_.min_freq || weight.sum >= *options_.min_freq;
  }

  void AddTransitions(const OccurrenceIndex& index) {
    FeatureCounts& counts = NewCounts();
    for (size_t number = 0; const Group& group : data_.extractor.groups()) {
      if (group.kind == kind_ && group.role == Group::Role::kTransition)
        counts.AddTransition(index, {.prefix = first_prefixes_[number]});
      ++number;
    }
    counts.Seal();
  }

  void AddEntries(const OccurrenceIndex& index, ThreadTeam& team) {
    FeatureCounts word_slots(kind_, labels_);
    for (size_t word = 0; kind_ == FeatureKind::kState && word < index.words().size(); ++word) {
      for (size_t slot = 0; slot < index.words()[word].width; ++slot)
        word_slots.AddSeen(index, {}, index.OfWord(word), slot);
    }
    word_slots.Seal();

    constexpr size_t kOccurrencesInRun = 1 << 15;
    std::vector<size_t> starts{0};
    const std::span<const uint32_t> entries = index.entries();
    for (size_t end = 1, occurrences = 0; end <= entries.size(); ++end) {
      occurrences += index.OfEntry(entries[end - 1]).size();
      if (occurrences < kOccurrencesInRun && end != entries.size()) continue;
      starts.push_back(end);
      occurrences = 0;
      NewCounts();
    }
    const auto runs = counts_.end() - std::ssize(starts) + 1;
    team.ParallelFor(starts.size() - 1, [&](size_t run) {
      FeatureCounts& counts = runs[static_cast<ptrdiff_t>(run)];
      for (const uint32_t entry : entries.subspan(starts[run], starts[run + 1] - starts[run])) {
        const uint32_t number = data_.examples.entries()[entry].group;
        const Group& group = data_.extractor.groups()[number];
        if (group.kind != kind_) continue;
        for (uint16_t prefix = first_prefixes_[number]; const GroupMember& member : group.members) {
          const Source source{.body = entry, .prefix = prefix++};
          if (group.scope == Scope::kWord) {
            counts.AddSum(word_slots.sources(), source, index.OfEntry(entry), member.slot);
          } else {
            counts.AddSeen(index, source, index.OfEntry(entry), member.slot);
          }
          if (counts.sources().back().occurrences == 0) counts.sources().pop_back();
        }
      }
      counts.Seal();
    });
  }

  // The earlier model's labels come first, so they keep their numbers. A feature that no line
  // of the new template can produce is dropped.
  void AddInherited(const Model& init) {
    FeatureCounts& counts = NewCounts();
    const FeatureTable& table = init.weights.Table(kind_);
    const size_t own_prefixes = prefixes_.size();
    for (size_t prefix = 0; prefix < table.prefixes.size(); ++prefix)
      prefixes_.push_back(table.prefixes[prefix]);
    std::vector<Tally> tallies;
    for (size_t feature = 0; feature < table.size(); ++feature) {
      const std::string name = table.Name(feature);
      if (std::ranges::none_of(std::span(prefixes_).first(own_prefixes),
                               [&](std::string_view prefix) { return name.starts_with(prefix); }))
        continue;
      tallies.clear();
      for (size_t weight = table.Begin(feature); weight < table.End(feature); ++weight) {
        const uint32_t outcome = table.Outcome(feature, weight);
        tallies.push_back(
            {static_cast<uint32_t>(outcome / old_labels_ * labels_ + outcome % old_labels_), 0,
             table.weights[weight]});
      }
      counts.AddInherited(
          {.body = table.entries[feature].body,
           .prefix = static_cast<uint16_t>(own_prefixes + table.entries[feature].prefix)},
          tallies);
    }
    counts.Seal();
  }

  // Only then can two lines expand to the same name.
  bool PrefixesOverlap() const {
    std::vector<std::string_view> prefixes = prefixes_;
    std::sort(prefixes.begin(), prefixes.end());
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
      const auto [last, is_new] = last_named.try_emplace(
          NameId(HashText(prefixes_[source.prefix]), HashText(BodyOf(source))), &source);
      source.is_first = is_new;
      if (!is_new) std::exchange(last->second, &source)->next = &source;
    });
  }

  // Calls `visit` with each kept feature's first source, and the sum of all its sources.
  template <class Visit>
  void EachFeature(const Visit& visit) {
    EachSource([&](const Source& first) {
      if (!first.is_first) return;
      Source sum = first;
      for (const Source* source = first.next; source != nullptr; source = source->next) {
        sum.tally_count += source->tally_count;
        sum.occurrences += source->occurrences;
        sum.weighted += source->weighted;
        sum.squares += source->squares;
        sum.is_inherited |= source->is_inherited;
        sum.is_transition |= source->is_transition;
      }
      if (sum.occurrences >= options_.min_count || sum.is_inherited || sum.is_transition)
        visit(first, sum);
    });
  }

  // One candidate for each outcome that any source of a feature has.
  static void Merge(const Source& first, std::vector<Candidate>& merged) {
    merged.clear();
    for (const Source* source = &first; source != nullptr; source = source->next) {
      for (const auto [outcome, is_held_out, amount, sum] :
           std::span(source->tallies, source->tally_count))
        merged.push_back(source->is_inherited
                             ? Candidate{outcome, 0, amount}
                             : Candidate{outcome, amount, 0, is_held_out != 0, sum});
    }
    if (first.next == nullptr || merged.empty()) return;
    std::ranges::stable_sort(merged, {}, &Candidate::outcome);
    size_t last = 0;
    for (size_t i = 1; i < merged.size(); ++i) {
      if (merged[i].outcome != merged[last].outcome) {
        merged[++last] = merged[i];
      } else {
        merged[last].count += merged[i].count;
        merged[last].initial += merged[i].initial;
        merged[last].sum += merged[i].sum;
        merged[last].is_held_out &= merged[i].is_held_out;
      }
    }
    merged.resize(last + 1);
  }

  const FeatureKind kind_;
  const TrainingData& data_;
  const TrainOptions& options_;
  const Model* const init_;
  const size_t labels_;
  const size_t outcomes_;
  const size_t old_labels_;
  const bool has_old_lines_;
  std::vector<std::string_view> prefixes_;  // Of the template's lines, then the earlier model's.
  std::vector<uint16_t> first_prefixes_;    // For each group.
  std::deque<FeatureCounts> counts_;
  size_t feature_count_ = 0;
  size_t weight_count_ = 0;
  size_t body_bytes_ = 0;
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

absl::StatusOr<ChosenWeights> ChooseWeights(const TrainingData& data, const Split& split,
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
  if (init != nullptr && std::max(init->weights.states.prefixes.size(),
                                  init->weights.edges.prefixes.size()) > kMaxPrefixes)
    return TooLarge("--init: its names have over {} prefixes", kMaxPrefixes);
  std::optional<OccurrenceIndex> index(std::in_place, data, split);
  TableChooser states(FeatureKind::kState, data, options, *index, init, team);
  TableChooser edges(FeatureKind::kEdge, data, options, *index, init, team);
  const size_t count = states.weight_count() + edges.weight_count() + (dimension + 2) * labels;
  const size_t hits = index->size();
  index.reset();
  CHAINTAG_TRY(CheckMemory(data, options, count, hits, init != nullptr));

  ChosenWeights chosen{data.model.weights, {}};
  chosen.uses.reserve(count);
  Weights& weights = chosen.weights;
  weights.states = std::move(states).Build(chosen.uses);
  weights.edges = std::move(edges).Build(chosen.uses);
  const Weights& inherited = init != nullptr ? init->weights : data.model.weights;
  weights.start = DenseWeights(options.start_stop ? 1 : 0, labels, inherited.start);
  weights.stop = DenseWeights(options.start_stop ? 1 : 0, labels, inherited.stop);
  weights.vector_matrix = DenseWeights(dimension, labels, inherited.vector_matrix);
  const auto spread_evenly = [labels](size_t occurrences) {
    return WeightUse{static_cast<float>(occurrences) / static_cast<float>(labels),
                     static_cast<float>(occurrences)};
  };
  chosen.uses.insert(chosen.uses.end(), 2 * weights.start.size(),
                     spread_evenly(split.training.size()));
  chosen.uses.insert(chosen.uses.end(), weights.vector_matrix.size(),
                     spread_evenly(data.training_positions));
  const size_t first_dense = weights.states.weights.size() + weights.edges.weights.size();
  for (size_t weight = first_dense; init != nullptr && weight < chosen.uses.size(); ++weight)
    chosen.uses[weight].was_possible = (weight - first_dense) % labels < init->info.labels.size();
  return chosen;
}

}  // namespace chaintag
