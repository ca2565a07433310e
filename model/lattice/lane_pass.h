#pragma once

#include <optional>
#include <span>

#include "model/lattice/sparse_factors.h"

namespace chaintag {

// A lattice with no edge terms, as one lane of a LanePass.
struct Lane {
  const float* states;
  size_t length;
  float weight;
  float* marginals;  // Laid out like the states. They are written times the weight.
};

// How a LanePass is to take its steps.
struct LaneSteps {
  const Transitions& transitions;
  const SparseFactors* sparse = nullptr;  // The same, if they have that form.
  bool counts_all = true;                 // If not, only the edges that `sparse` lists are counted.
};

// The scaled pass for training, on many lattices at once: each lane of a vector is one of them. So
// no sum runs across a vector, and few labels fill vectors as well as many. Scratch space for one
// thread.
class LanePass {
 public:
  // Every SIMD target's number of lanes divides this.
  static constexpr size_t kMostLanes = 16;
  static size_t Width();

  // Takes up to Width() lattices, and returns Σ weight · log Z. Adds to `unfactored` what, times
  // the transitions' factors, is their weighted edge marginals.
  //
  // Returns nothing, having added nothing but perhaps written marginals, if the lattices would
  // leave the lanes mostly idle, or if single precision cannot vouch for one of them.
  std::optional<double> Run(const LaneSteps& steps, std::span<const Lane> lanes, float* unfactored);

 private:
  Buffer<float> tables_;
};

}  // namespace chaintag
