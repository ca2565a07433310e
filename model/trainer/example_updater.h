#pragma once

#include <random>

#include "model/trainer/batch_pass.h"

namespace chaintag {

// What the optimisers that take one example at a time share: the order of the examples, the few
// weights that one example's gradient touches, and changing just those in the scorer.
class ExampleUpdater {
 public:
  // Derivatives no larger than `negligible` are dropped.
  ExampleUpdater(Problem& problem, float negligible);

  // The training batches in a new order, which is the same in every run.
  const std::vector<const ExampleBatch*>& Shuffle();

  BatchPass& pass() { return pass_; }
  // For the pass to send its edge derivatives to.
  void operator()(std::span<const Hit> hits, const float* derivatives) {
    Collect(hits, derivatives, {0, scorer_.labels()}, scorer_.labels());
  }
  // Gathers what the pass has for the transitions: for all, or for those on a path.
  void CollectTransitions();
  void CollectTransitions(std::span<const Label> path);
  // Gathers the rest of what the pass has for the batch, and returns the weights that it touches.
  std::span<const uint32_t> FinishGradient(const ExampleBatch& batch);
  float Gradient(uint32_t weight) const { return gradient_[weight]; }

  // Gives the scorer the new values of the touched weights, and starts a new gradient.
  void Apply(std::span<const float> point);

 private:
  static constexpr uint32_t kNoWeight = UINT32_MAX;
  static constexpr size_t kMostPending = 256;

  // Only the derivatives at `places` can be other than 0. A hit covers at most `widest` places.
  void Collect(std::span<const Hit> hits, const float* derivatives, Extent places, size_t widest);
  // Weights are far apart in memory, so they are only noted here, and summed when all are on their
  // way.
  void Add(uint32_t weight, float amount) {
    if (weight == kNoWeight) return;
    __builtin_prefetch(&is_touched_[weight]);
    __builtin_prefetch(&gradient_[weight]);
    pending_.emplace_back(weight, amount);
    if (pending_.size() == kMostPending) SumPending();
  }

  void SumPending();

  Problem& problem_;
  const Scorer& scorer_;
  const float negligible_;
  BatchPass pass_;
  std::mt19937_64 random_;
  std::vector<const ExampleBatch*> order_;
  Buffer<uint32_t> weight_at_;                          // For each packed float.
  std::vector<std::pair<uint32_t, uint32_t>> further_;  // Sorted.
  Buffer<float> gradient_;
  Buffer<uint8_t> is_touched_;
  std::vector<uint32_t> touched_;
  std::vector<std::pair<uint32_t, float>> pending_;
  // For each of those places, the offsets of the derivatives that count.
  Ragged<uint32_t> notable_;
};

}  // namespace chaintag
