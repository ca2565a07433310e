#include "model/trainer/folds.h"

#include <absl/container/flat_hash_map.h>

#include "model/features/hash.h"

namespace chaintag {

std::vector<size_t> AssignFolds(std::span<const Sequence> sequences) {
  absl::flat_hash_map<uint64_t, size_t> distinct;
  std::vector<size_t> folds;
  for (const Sequence& sequence : sequences) {
    uint64_t hash = 0;
    for (const std::string_view token : sequence.columns[0]) hash = HashText(token).Before(hash);
    folds.push_back(distinct.try_emplace(hash, distinct.size()).first->second);
  }
  for (size_t& fold : folds) fold = fold * kFolds / distinct.size();
  return folds;
}

}  // namespace chaintag
