#pragma once

#include "model/lattice/posterior.h"

namespace chaintag {

// How fast marginals change as a lattice's scores move in some direction: the Hessian of log Z
// times that direction. Scratch space for one thread.
class Curvature {
 public:
  // The change in each score. It has a lattice's form, with zeros for padding.
  struct Direction {
    const float* states;
    const float* transitions;
    const EdgeTerms* edges;
  };

  // Adds `weight` times the change in each marginal to `states`, and shows `each_edge` the same for
  // edge marginals. `posterior` has been run on `lattice`.
  void Add(const Lattice& lattice, Posterior& posterior, const Direction& direction, float weight,
           float* states, EdgeVisitor each_edge);

 private:
  Buffer<float> behind_;
  Buffer<float> ahead_;
  Buffer<float> edge_marginals_;
  Buffer<float> edge_changes_;
};

}  // namespace chaintag
