#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "model/core/sequence.h"

namespace chaintag {

// Texts that have been taken, for telling a new one from a near copy: one that shares most of its
// words and pairs of words with another.
class DistinctTexts {
 public:
  using Signature = std::vector<uint64_t>;
  static Signature SignatureOf(const Column& tokens);

  // Takes it unless it is a near copy. The signature must outlive this.
  bool Offer(const Signature& signature);

 private:
  // By MinHash, like texts almost always share a band.
  absl::flat_hash_map<uint64_t, std::vector<const Signature*>> by_band_;
};

}  // namespace chaintag
