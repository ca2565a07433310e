#pragma once

#include <vector>

#include "model/core/status.h"
#include "model/lattice/lattice.h"

namespace chaintag {

// Forward-backward on logarithms in double precision: slow, but right for scores of any size.
// Scratch space for one thread.
class LogSpacePass {
 public:
  // Writes a row of marginals for each position, and returns log Z.
  absl::StatusOr<double> Run(const Lattice& lattice, EdgeScores& edge_scores, float* marginals);

  // P(y[position] = label | y[position - 1] = previous), for a `previous` that is possible.
  double Conditional(const Lattice& lattice, EdgeScores& edge_scores, size_t position,
                     Label previous, Label label) const;

 private:
  // [position][label]: the log of the total of all suffixes that follow, less levels_[position].
  Buffer<double> after_;
  Buffer<double> levels_;
  std::vector<double> terms_;
};

}  // namespace chaintag
