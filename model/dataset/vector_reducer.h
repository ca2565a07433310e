#pragma once

#include <vector>

#include "model/core/thread_team.h"
#include "model/features/word_vectors.h"

namespace chaintag {

// Cuts a stream of word vectors down to their principal components, a byte each. It finds those in
// the first words, which are usually the commonest, and holds no others at their full size.
class VectorReducer {
 public:
  VectorReducer(size_t dimension, size_t most_components, ThreadTeam& team);

  // `vectors` has a row of stride() numbers for each hash, with zeros after the dimension's.
  void Add(std::span<const uint64_t> hashes, std::span<float> vectors);
  size_t stride() const { return stride_; }
  size_t size() const { return hashes_.size(); }

  WordVectors Finish() &&;

 private:
  void FindComponents();
  void Project(std::span<const float> vectors);

  const size_t dimension_;
  const size_t stride_;
  const size_t components_;
  ThreadTeam& team_;
  std::vector<uint64_t> hashes_;
  Buffer<float> sample_;

  // Once they are found: a row is vector · projection + offset.
  Buffer<float> projection_;
  Buffer<float> offset_;
  std::vector<float> scales_;
  Buffer<int8_t> rows_;
};

}  // namespace chaintag
