#include "model/optimize/minimize.h"

#include <algorithm>

#include "model/core/status.h"

namespace chaintag {

bool FinishIteration(const Search& search, Optimum& state, std::span<const float> point) {
  ++state.iterations;
  if (const auto reason = search.monitor ? search.monitor(state.iterations, state.objective, point)
                                         : std::nullopt) {
    state.reason = *reason;
  } else if (state.iterations >= search.max_iterations) {
    state.reason =
        fmt::format("reached the limit of {}", Counted(search.max_iterations, "iteration"));
  }
  return state.reason.empty();
}

// Near the minimum, each window gains a steady share of what the one before it gained, so what is
// left is the rest of a geometric series. That share drifts upwards, hence the margin. A plateau
// looks the same, so unless the bound, which tends to be several times too high, agrees, the series
// must be far smaller.
bool Convergence::Reached(Optimum& state, double most_left) {
  constexpr double kLooseness = 4.5;
  constexpr double kPlateauMargin = 10;
  constexpr double kMargin = 2;
  constexpr double kLeastShare = 0.5;
  constexpr double kMostShare = 0.8;
  objectives_.push_back(state.objective);

  least_possible_ = std::max(least_possible_, state.objective - most_left);
  if (objectives_.size() <= 2 * window_) return false;
  const auto back = [&](size_t windows) {
    return objectives_[objectives_.size() - 1 - windows * window_];
  };
  const double gain = back(1) - back(0);
  const double share =
      gain > 0 ? std::clamp(gain / (back(2) - back(1)), kLeastShare, kMostShare) : 0;
  const double allowed = tolerance_ * std::max(state.objective, 1.0);
  const bool bound_agrees = state.objective - least_possible_ <= kLooseness * allowed;
  if ((bound_agrees ? kMargin : kPlateauMargin) * gain * share / (1 - share) > allowed)
    return false;
  state.reason = fmt::format(
      "converged: the objective has under {:g}% left to gain, by its last {} iterations",
      100 * tolerance_, 2 * window_);
  return true;
}

}  // namespace chaintag
