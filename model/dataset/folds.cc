#include "model/dataset/folds.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "model/features/hash.h"
#include "model/features/steps.h"

namespace chaintag {
namespace {

// Gathers the sequences that are mostly copies of each other, as in data that was augmented.
class Families {
 public:
  // Data that is made from a few patterns would otherwise be a few families.
  explicit Families(size_t sequences) : most_members_(std::min<size_t>(32, sequences / kFolds)) {}

  // With no columns, only an exact copy is one.
  size_t Add(uint64_t whole, std::span<const Column> columns) {
    if (!columns.empty()) {
      HashRows(columns);
      whole = 0;
      for (const auto& [hash, bytes] : rows_) whole = hash.Before(whole);
    }
    const auto [copy, is_new] = copies_.try_emplace(whole);
    if (!is_new) return copy->second;

    HashRuns();
    const uint32_t family = Nearest();
    if (family == members_.size()) members_.push_back(0);
    ++members_[family];
    for (const uint64_t run : runs_) owners_.try_emplace(run, family);
    return copy->second = family;
  }

  size_t count() const { return members_.size(); }

 private:
  // Each position's cells, in lower case.
  void HashRows(std::span<const Column> columns) {
    rows_.assign(columns[0].size(), {kEmptyText, 0});
    for (const Column& column : columns) {
      for (size_t position = 0; auto& [hash, bytes] : rows_) {
        scratch_.clear();
        hash = hash.FollowedBy(HashText(lower_(column[position], scratch_)));
        bytes += std::max<size_t>(1, column[position++].size());
      }
    }
  }

  // The run that ends at each position, and is too long to recur often by chance.
  void HashRuns() {
    constexpr size_t kFewestRows = 3;
    constexpr size_t kFewestBytes = 12;
    runs_.assign(rows_.size(), 0);
    for (size_t last = 0; last < rows_.size(); ++last) {
      for (size_t rows = 0, bytes = 0; rows <= last && (rows < kFewestRows || bytes < kFewestBytes);
           ++rows) {
        runs_[last] = rows_[last - rows].first.Before(runs_[last]);
        bytes += rows_[last - rows].second;
      }
    }
  }

  // The family that has a third of the runs, and more than are new; or else the next number.
  uint32_t Nearest() {
    votes_.clear();
    size_t unseen = 0;
    std::pair<size_t, uint32_t> best{0, 0};  // Its votes, and the family.
    for (const uint64_t run : runs_) {
      const auto owner = owners_.find(run);
      if (owner == owners_.end()) {
        ++unseen;
      } else if (members_[owner->second] < most_members_) {
        best = std::max(best, {++votes_[owner->second], owner->second});
      }
    }
    return best.first > unseen && 3 * best.first >= runs_.size() ? best.second : members_.size();
  }

  const size_t most_members_;
  const TextFunction lower_ = *CompileTextStep({"lower", ""});
  absl::flat_hash_map<uint64_t, uint32_t> copies_;  // The family of each whole sequence.
  absl::flat_hash_map<uint64_t, uint32_t> owners_;  // The first family with each run.
  std::vector<size_t> members_;
  absl::flat_hash_map<uint32_t, size_t> votes_;
  std::vector<std::pair<TextHash, size_t>> rows_;
  std::vector<uint64_t> runs_;
  std::string scratch_;
};

}  // namespace

Folds Folds::Assign(const Examples& examples, std::span<const Sequence> sequences) {
  Families families(examples.size());
  absl::flat_hash_set<uint64_t> seen;
  Folds folds;
  for (size_t index = 0; index < examples.size(); ++index) {
    const Example& example = examples[index];
    if (example.weight != 0 && seen.insert(examples.HashWithLabels(example)).second)
      folds.originals.push_back(index);
    folds.families.push_back(
        families.Add(example.input_hash, sequences.empty() ? std::span<const Column>()
                                                           : std::span(sequences[index].columns)));
  }
  folds.family_count = families.count();
  return folds;
}

}  // namespace chaintag
