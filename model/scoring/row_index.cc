#include "model/scoring/row_index.h"

#include <algorithm>
#include <bit>

#include "model/lattice/lattice.h"

namespace chaintag {
namespace {

// A line that can produce names with some prefix. Either the line's own prefix stops short of that
// one, and `lead` is the rest; or it runs on, and the body must start with `overlap`.
struct Producer {
  uint32_t group;
  uint32_t slot;
  TextHash lead;
  std::string_view overlap;
};

std::vector<Producer> ProducersOf(std::string_view prefix, const std::vector<Group>& groups,
                                  Scope scope) {
  std::vector<Producer> producers;
  for (uint32_t group = 0; group < groups.size(); ++group) {
    if (groups[group].scope != scope) continue;
    for (const GroupMember& member : groups[group].members) {
      const std::string_view own = member.prefix;
      const auto slot = static_cast<uint32_t>(member.slot);
      if (prefix.starts_with(own)) {
        producers.push_back({group, slot, HashText(prefix.substr(own.size())), {}});
      } else if (own.starts_with(prefix)) {
        producers.push_back({group, slot, kEmptyText, own.substr(prefix.size())});
      }
    }
  }
  return producers;
}

}  // namespace

// A feature goes into the row of every line that could expand to its name. So lines that share a
// prefix share weights, as they do in CRF++, with no special case when tagging.
class RowIndex::Builder {
 public:
  Builder(const std::vector<Group>& groups, Scope scope, const FeatureTable& table, size_t labels)
      : groups_(groups),
        scope_(scope),
        table_(table),
        labels_(labels),
        stride_(StrideFor(labels)) {}

  absl::Status Link() {
    if (table_.prefixes.size() > kMaxPrefixes)
      return TooLarge("its names have over {} prefixes", kMaxPrefixes);
    std::vector<std::vector<Producer>> producers;
    producers.reserve(table_.prefixes.size());
    for (size_t prefix = 0; prefix < table_.prefixes.size(); ++prefix) {
      producers.push_back(ProducersOf(table_.prefixes[prefix], groups_, scope_));
    }
    if (std::all_of(producers.begin(), producers.end(),
                    [](const auto& some) { return some.empty(); }))
      return absl::OkStatus();
    links_.reserve(table_.size());
    runs_.reserve(table_.bodies.size());
    uint32_t hashed_body = UINT32_MAX;
    TextHash body_hash = kEmptyText;
    for (uint32_t feature = 0; feature < table_.size(); ++feature) {
      const FeatureTable::Entry entry = table_.entries[feature];
      if (producers[entry.prefix].empty()) continue;
      const std::string_view body = table_.bodies[entry.body];
      if (std::exchange(hashed_body, entry.body) != entry.body) body_hash = HashText(body);
      for (const Producer& producer : producers[entry.prefix]) {
        const Group& group = groups_[producer.group];
        const bool is_constant = group.parts.empty() && group.role != Group::Role::kNamed;
        if (!body.starts_with(producer.overlap) ||
            (is_constant && (body.size() != producer.overlap.size() || !producer.lead.IsEmpty()))) {
          continue;
        }
        const uint64_t key = producer.overlap.empty()
                                 ? producer.lead.Before(body_hash.id) + group.seed
                                 : group.KeyOf(HashText(body.substr(producer.overlap.size())));
        AddLink(key, producer, feature);
      }
      if (linked_weights_ > kMostCopies * table_.weights.size() + kSmallModel) {
        return TooLarge("on average, over {} lines of the template share each weight", kMostCopies);
      }
    }
    return absl::OkStatus();
  }

  // Gives each distinct key a place, and merges runs that have the same key.
  absl::Status Insert(RowIndex& index) {
    constexpr size_t kAhead = 16;
    index.rows_ = KeyTable(runs_.size());
    for (uint32_t id = 0; id < runs_.size(); ++id) {
      if (id + kAhead < runs_.size())
        __builtin_prefetch(index.view().AddressOf(runs_[id + kAhead].key));
      Run& run = runs_[id];
      run.value = &index.rows_.Claim(run.key);
      if (*run.value == 0) *run.value = id + 1;
      run.owner = *run.value - 1;
      if (run.owner != id) runs_[run.owner].weights += run.weights;
      if (runs_[run.owner].group != run.group) return Invalid("two of its features have one hash");
    }
    return absl::OkStatus();
  }

  absl::Status Allocate(Buffer<float>& packed) {
    // A pair costs about as much time as this many dense weights, and less memory.
    constexpr size_t kWeightsPerPair = 7;
    size_t end = packed.size();
    for (uint32_t id = 0; id < runs_.size(); ++id) {
      Run& run = runs_[id];
      if (run.owner != id) continue;
      const size_t width = stride_ * (scope_ != Scope::kEdge ? groups_[run.group].slots : labels_);
      const size_t pairs =
          (run.weights + Row::kPairsAtOnce - 1) / Row::kPairsAtOnce * Row::kPairsAtOnce;
      const bool sparse = pairs * kWeightsPerPair < width;
      const auto size = static_cast<uint32_t>(sparse ? 2 * pairs : width);
      run.row = {static_cast<uint32_t>(end), sparse ? size | Row::kSparse : size};
      *run.value = std::bit_cast<uint64_t>(run.row);
      end += size;
      if (end > INT32_MAX) return TooLarge("its weights need more than the limit of 8 GiB");
    }
    // With room for the little that the scorer adds after it.
    packed.reserve(end + end / 64);
    packed.resize(end, 0);
    // The pairs that pad a sparse row add 0 to different scores, or each would wait for the last.
    for (const Run& run : runs_) {
      for (uint32_t pair = 1; run.row.sparse() && pair < Row::kPairsAtOnce; ++pair)
        packed[run.row.begin + run.row.size() - 2 * pair] = std::bit_cast<float>(pair);
    }
    return absl::OkStatus();
  }

  void Fill(Buffer<float>& packed, WeightIndexes* indexes, size_t first_weight) {
    for (const FeatureLink& link : links_) {
      Row& row = runs_[runs_[link.run].owner].row;
      for (size_t weight = table_.Begin(link.feature); weight < table_.End(link.feature);
           ++weight) {
        const uint32_t outcome = table_.Outcome(link.feature, weight);
        const auto offset = static_cast<uint32_t>(
            scope_ != Scope::kEdge ? link.slot * stride_ + outcome
                                   : outcome / labels_ * stride_ + outcome % labels_);
        uint32_t at = row.begin + offset;
        if (row.sparse()) {
          packed[row.begin] = std::bit_cast<float>(offset);
          at = row.begin + 1;
          row.begin += 2;
        }
        packed[at] += table_.weights[weight];
        if (indexes != nullptr) indexes->Add(first_weight + weight, at);
      }
    }
  }

 private:
  static constexpr size_t kMostCopies = 64;
  static constexpr size_t kSmallModel = 1 << 20;

  // Adjacent features that go to one key.
  struct Run {
    uint64_t key;
    uint32_t group;
    uint32_t weights = 0;
    uint64_t* value = nullptr;  // In the index.
    uint32_t owner = 0;         // The first run with this key.
    Row row = {};
  };
  struct FeatureLink {
    uint32_t run;
    uint32_t feature;
    uint32_t slot;
  };

  void AddLink(uint64_t key, const Producer& producer, uint32_t feature) {
    if (runs_.empty() || runs_.back().key != key || runs_.back().group != producer.group)
      runs_.push_back({key, producer.group});
    const size_t weights = table_.End(feature) - table_.Begin(feature);
    runs_.back().weights += weights;
    linked_weights_ += weights;
    links_.push_back({static_cast<uint32_t>(runs_.size() - 1), feature, producer.slot});
  }

  const std::vector<Group>& groups_;
  const Scope scope_;
  const FeatureTable& table_;
  const size_t labels_;
  const size_t stride_;
  Buffer<Run> runs_;
  Buffer<FeatureLink> links_;
  size_t linked_weights_ = 0;
};

absl::StatusOr<RowIndex> RowIndex::Build(const std::vector<Group>& groups, Scope scope,
                                         const FeatureTable& table, size_t labels,
                                         Buffer<float>& packed, WeightIndexes* indexes,
                                         size_t first_weight) {
  RowIndex index;
  Builder builder(groups, scope, table, labels);
  CHAINTAG_TRY(builder.Link());
  CHAINTAG_TRY(builder.Insert(index));
  CHAINTAG_TRY(builder.Allocate(packed));
  builder.Fill(packed, indexes, first_weight);
  return index;
}

}  // namespace chaintag
