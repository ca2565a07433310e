#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <span>

#include "model/lattice/lattice.h"
#include "model/lattice/log_space_pass.h"

namespace chaintag {

// Takes a position, and a matrix for the step into it laid out like Transitions::scores().
using EdgeVisitor = absl::FunctionRef<void(size_t, const float*)>;

// The distribution over a lattice's paths, by forward-backward. Scratch space for one thread.
class Posterior {
 public:
  // `lattice` must outlive the calls that follow.
  absl::Status Run(const Lattice& lattice);

  // The most that its tables take, with `others` more of that size that are made after Run.
  static size_t BytesBeside(size_t others, size_t cells) {
    constexpr size_t kTables = 4;
    const size_t kept = cells > kMostCellsKept ? kTables - 1 : kTables;
    return std::max(kTables, kept + others) * cells * sizeof(float);
  }

  double log_partition() const { return log_partition_; }
  double LogProbability(std::span<const Label> path);

  // One for each label. The rows of all positions lie a stride apart.
  std::span<const float> Marginals(size_t position) const {
    return {marginals_.data() + position * lattice_->stride(), lattice_->labels()};
  }

  // P(y[position - 1] = previous, y[position] = label).
  float EdgeMarginal(size_t position, Label previous, Label label);
  // All of them, laid out like Transitions::scores().
  void EdgeMarginals(size_t position, float* matrix);

  // Expected transition counts, summed over many lattices that share their transitions.
  class TransitionCounts {
   public:
    void Reset(const Transitions& transitions);
    void Add(const float* matrix);
    // For a LanePass to add to.
    float* unfactored() { return unfactored_.data(); }
    // Adds the counts to `totals`, laid out like Transitions::scores(), and starts again from 0.
    void MoveInto(std::span<double> totals);
    // The same for one of them.
    float Take(size_t offset) {
      return std::exchange(unfactored_[offset], 0) * transitions_->factors()[offset] +
             std::exchange(counts_[offset], 0);
    }

   private:
    friend class Posterior;
    const Transitions* transitions_ = nullptr;
    Buffer<float> unfactored_;  // Yet to be multiplied by the shared factors.
    Buffer<float> counts_;
  };
  // Also shows `each_varied_edge` the weighted edge marginals of each step that has edge terms.
  void AddTransitionCounts(float weight, TransitionCounts& counts, EdgeVisitor each_varied_edge);

 private:
  // For a larger lattice, a table goes back to the system as soon as it is not needed.
  static constexpr size_t kMostCellsKept = size_t{16} << 20;

  double LogPartitionAlongOnePath();

  const Lattice* lattice_ = nullptr;
  EdgeScores edge_scores_;
  bool scaled_ = true;
  double log_partition_ = 0;
  Buffer<float> marginals_;
  Buffer<float> behind_;
  Buffer<float> ahead_;
  Buffer<float> scratch_;
  Buffer<float> forward_sums_;
  LogSpacePass log_space_;
};

}  // namespace chaintag
