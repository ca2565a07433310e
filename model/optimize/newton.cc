// Truncated Newton: preconditioned conjugate gradients solve Hessian · step = -gradient roughly,
// inside a trust region. Where the function curves downwards, the step runs to the
// region's edge (Steihaug's method). Lengths are measured in the preconditioner's norm.
#include <algorithm>
#include <cmath>

#include "model/core/status.h"
#include "model/optimize/minimize.h"
#include "model/optimize/vector_math.h"

namespace chaintag {
namespace {

class Newton {
 public:
  Newton(Function& function, const Search& search, Optimum& state)
      : search_(search),
        state_(state),
        function_(function),
        size_(function_.size()),
        diagonal_(function.Preconditioner(false)),
        gradient_(size_),
        step_(size_),
        residual_(size_),
        direction_(size_),
        curved_(size_) {}

  void Run() {
    state_.objective = function_.Evaluate(state_.point, gradient_);
    while (true) {
      const Proposal proposal = Solve();
      if (!(proposal.expected_gain > 1e-8 * std::max(state_.objective, 1.0))) break;
      // The solver's vectors are free, and hold the trial.
      ForEachBlock(search_.team, size_, [&](size_t begin, size_t count) {
        AddScaled(1, &state_.point[begin], count, &step_[begin]);
      });
      const double gain = state_.objective - function_.Evaluate(step_, residual_);
      const double agreement = gain / proposal.expected_gain;
      if (!(agreement > 0.25)) {
        radius_ = proposal.length * (agreement > 0 ? 0.5 : 0.25);
      } else if (agreement > 0.6) {
        radius_ = std::max(radius_, 2 * proposal.length);
      }
      if (!(gain > 0)) {
        function_.Evaluate(state_.point, gradient_);
        continue;
      }
      state_.point.swap(step_);
      gradient_.swap(residual_);
      state_.objective -= gain;
      if (!FinishIteration(search_, state_, state_.point)) return;
      // A full step that the model predicted well gains most of what is left.
      if (!proposal.at_edge && agreement > 0.5 &&
          gain < search_.tolerance * std::max(state_.objective, 1.0)) {
        state_.reason =
            fmt::format("converged: a full Newton step gained under {:g}% of the objective",
                        100 * search_.tolerance);
        return;
      }
    }
    state_.reason = kNoFurtherProgress;
  }

 private:
  struct Proposal {
    double expected_gain = 0;
    double length = 0;
    bool at_edge = false;
  };

  // Moves the residual by `amount` of curved_, leaves D · residual there, and returns residual · D
  // residual.
  double UpdateResidual(double amount) {
    return SumOverBlocks(search_.team, size_, 1, [&](size_t begin, size_t count, double* sum) {
      if (amount != 0)
        AddScaled(static_cast<float>(amount), &curved_[begin], count, &residual_[begin]);
      for (size_t i = begin; i < begin + count; ++i) curved_[i] = diagonal_[i] * residual_[i];
      *sum += Dot(&residual_[begin], &curved_[begin], count);
    })[0];
  }

  Proposal Solve() {
    constexpr int kMostSteps = 100;
    constexpr double kResidualShare = 0.15;
    residual_ = gradient_;
    std::fill(step_.begin(), step_.end(), 0.0F);
    std::fill(direction_.begin(), direction_.end(), 0.0F);
    double residual = UpdateResidual(0);
    const double enough = kResidualShare * kResidualShare * residual;
    Proposal proposal;
    // step · step, step · direction and direction · direction, which follow from the recurrences.
    double step_step = 0;
    double step_direction = 0;
    double direction_direction = residual;
    double beta = 0;
    for (int steps = 0; steps < kMostSteps && residual > enough && !proposal.at_edge; ++steps) {
      ForEachBlock(search_.team, size_, [&](size_t begin, size_t count) {
        for (size_t i = begin; i < begin + count; ++i)
          direction_[i] = static_cast<float>(beta) * direction_[i] - curved_[i];
      });
      function_.MultiplyHessian(direction_, curved_);
      const double curvature =
          SumOverBlocks(search_.team, size_, 1, [&](size_t begin, size_t count, double* sum) {
            *sum += Dot(&direction_[begin], &curved_[begin], count);
          })[0];
      const double to_edge = (std::sqrt(step_direction * step_direction +
                                        direction_direction * (radius_ * radius_ - step_step)) -
                              step_direction) /
                             direction_direction;
      proposal.at_edge = !(curvature > 0 && residual / curvature < to_edge);
      const double alpha = proposal.at_edge ? to_edge : residual / curvature;
      ForEachBlock(search_.team, size_, [&](size_t begin, size_t count) {
        AddScaled(static_cast<float>(alpha), &direction_[begin], count, &step_[begin]);
      });
      proposal.expected_gain += alpha * (residual - alpha * curvature / 2);
      step_step += alpha * (2 * step_direction + alpha * direction_direction);
      const double next = UpdateResidual(alpha);
      beta = next / residual;
      step_direction = beta * (step_direction + alpha * direction_direction);
      direction_direction = next + beta * beta * direction_direction;
      residual = next;
    }
    proposal.length = std::sqrt(step_step);
    return proposal;
  }

  const Search& search_;
  Optimum& state_;
  Function& function_;
  const size_t size_;
  const Buffer<float> diagonal_;
  Buffer<float> gradient_;
  Buffer<float> step_;
  Buffer<float> residual_;
  Buffer<float> direction_;
  Buffer<float> curved_;
  double radius_ = 10;
};

}  // namespace

void MinimizeByNewton(Function& function, const Search& search, Optimum& state) {
  Newton(function, search, state).Run();
}

}  // namespace chaintag
