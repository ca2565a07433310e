#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/trainer/problem.h"

namespace chaintag {

// Sees the weights after each iteration, and may give a reason to stop. For the optimisers that do
// not maximise likelihood, `objective` is the number of mistakes that the iteration made.
using Monitor = std::function<std::optional<std::string>(size_t iteration, double objective,
                                                         std::span<const float> weights)>;

struct OptimizerJob {
  Problem& problem;
  Algorithm algorithm;
  Penalty penalty;
  double tolerance;
  size_t max_iterations;
  ThreadTeam& team;
  Monitor monitor;
};

struct Optimum {
  Buffer<float> weights;
  double objective = 0;
  size_t iterations = 0;
  std::string reason = {};  // Why it stopped.
};

// Runs the job's algorithm from the given point, which so many iterations have led to.
Optimum Optimize(const OptimizerJob& job, Buffer<float> start, size_t iterations = 0);

// How many vectors of weights the algorithm holds.
size_t VectorsKeptBy(Algorithm algorithm);
size_t DefaultIterations(Algorithm algorithm);

// The rest is for the optimisers themselves.

void RunLbfgs(const OptimizerJob& job, Optimum& state);
void RunNewton(const OptimizerJob& job, Optimum& state);
void RunSgd(const OptimizerJob& job, Optimum& state);
void RunOnline(const OptimizerJob& job, Optimum& state);

inline constexpr size_t kLbfgsMemory = 6;

// Counts an iteration and tells the monitor. Returns false, with the reason set, if it was the
// last.
bool FinishIteration(const OptimizerJob& job, Optimum& state, std::span<const float> weights);

// Judges from the last objectives whether what is left to gain is within a tolerance.
class Convergence {
 public:
  // `window` is the number of iterations over which progress is steady.
  Convergence(double tolerance, size_t window) : tolerance_(tolerance), window_(window) {}

  // Returns true, with the reason set, once it is. `most_left` is a bound on what is left to gain,
  // however loose, or 0 if there is none.
  bool Reached(Optimum& state, double most_left = 0);

 private:
  double tolerance_;
  size_t window_;
  std::vector<double> objectives_;
  double least_possible_ = 0;
};

inline constexpr std::string_view kNoFurtherProgress =
    "converged: no step lowers the objective any further";

}  // namespace chaintag
