// Forward-backward on probabilities, rescaled at each position: the fast way.
#pragma once

#include <cmath>
#include <optional>

#include "model/lattice/lattice.h"

namespace chaintag {

inline constexpr float kFloor = 1e-34F;
inline constexpr float kLeastTrusted = 1e-19F;

// Takes few logarithms, however many factors there are.
class LogOfProduct {
 public:
  void AddLog(double log) { log_ += log; }
  void Multiply(float factor) {
    product_ *= factor;
    if (product_ < 1e-250 || product_ > 1e250) log_ += std::log(std::exchange(product_, 1));
  }
  double Log() const { return log_ + std::log(product_); }

 private:
  double log_ = 0;
  double product_ = 1;
};

// Tables of one row a position. With F the factors of the step into position i,
//
//   P(y[i - 1] = p, y[i] = q) = behind[i - 1][p] · F[p][q] · ahead[i][q]
struct ScaledTables {
  float* behind;
  float* ahead;
  float* marginals;
  float* state_factors;  // Scratch, as is the next.
  float* forward_sums;   // One float a position.
};

// Fills the tables and returns log Z. Returns nothing if it was stopped, or if single precision
// has too little range to vouch for the answer.
std::optional<double> RunScaledPass(const Lattice& lattice, EdgeScores& edge_scores,
                                    const ScaledTables& tables);

}  // namespace chaintag
