#include "model/trainer/folds.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "model/features/hash.h"
#include "model/features/steps.h"

namespace chaintag {
namespace {

// Finds the sequences that are mostly copies of earlier ones, as in data that was augmented.
class Families {
 public:
  // The family that has more of these runs of tokens than are new, or else a new one.
  size_t Add(const Column& tokens) {
    HashRuns(tokens);
    votes_.clear();
    size_t unseen = 0;
    std::pair<size_t, uint32_t> best{0, 0};  // Its votes, and the family.
    for (const uint64_t run : runs_) {
      const auto owner = owners_.find(run);
      if (owner == owners_.end()) {
        ++unseen;
      } else {
        best = std::max(best, {++votes_[owner->second], owner->second});
      }
    }
    const uint32_t family = best.first > unseen ? best.second : count_++;
    for (const uint64_t run : runs_) owners_.try_emplace(run, family);
    return family;
  }

  size_t count() const { return count_; }

 private:
  // The runs of three, in lower case, that end at each token.
  void HashRuns(const Column& tokens) {
    runs_.clear();
    uint64_t last = 0;
    uint64_t last_two = 0;
    for (const std::string_view token : tokens) {
      scratch_.clear();
      const TextHash hash = HashText(lower_(token, scratch_));
      runs_.push_back(hash.Before(last_two));
      last_two = hash.Before(std::exchange(last, hash.id));
    }
  }

  const TextFunction lower_ = *CompileTextStep({"lower", ""});
  absl::flat_hash_map<uint64_t, uint32_t> owners_;  // The first family with each run.
  absl::flat_hash_map<uint32_t, size_t> votes_;
  std::vector<uint64_t> runs_;
  std::string scratch_;
  uint32_t count_ = 0;
};

}  // namespace

std::vector<size_t> AssignFolds(std::span<const Sequence> sequences) {
  Families families;
  std::vector<size_t> folds;
  folds.reserve(sequences.size());
  for (const Sequence& sequence : sequences) folds.push_back(families.Add(sequence.columns[0]));
  for (size_t& fold : folds) fold = fold * kFolds / families.count();
  return folds;
}

}  // namespace chaintag
