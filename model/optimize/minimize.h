#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/core/thread_team.h"
#include "model/optimize/function.h"

namespace chaintag {

// Sees the point after each iteration, and may give a reason to stop.
using Monitor = std::function<std::optional<std::string>(size_t iteration, double objective,
                                                         std::span<const float> point)>;

struct Search {
  double l1;         // The objective is the function plus this times Σ |variable|.
  double tolerance;  // How close to its minimum the objective must be, relatively.
  size_t max_iterations;
  ThreadTeam& team;
  Monitor monitor;
};

struct Optimum {
  Buffer<float> point;
  double objective = 0;
  size_t iterations = 0;
  std::string reason = {};  // Why it stopped.
};

// Each goes on from the state's point and count of iterations. Only L-BFGS takes an L1 term.
void MinimizeByLbfgs(Function& function, const Search& search, Optimum& state);
void MinimizeByNewton(Function& function, const Search& search, Optimum& state);

inline constexpr size_t kLbfgsMemory = 6;

// The rest is for writing such a method.

// Counts an iteration and tells the monitor. Returns false, with the reason set, if it was the
// last.
bool FinishIteration(const Search& search, Optimum& state, std::span<const float> point);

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
