// L-BFGS with a diagonal first guess D at the inverse Hessian, and OWL-QN where there is an L1
// term.
//
// The direction is a combination of the remembered steps s, of D times the changes in gradient y,
// and of D times the gradient. So the two-loop recursion runs on their dot products alone, and the
// long vectors are read only twice an iteration: once for those products, once to combine them.
// They only steer the search, so half the bits will do.
#include <algorithm>
#include <cmath>
#include <deque>

#include "model/trainer/objective.h"
#include "model/trainer/optimizer.h"
#include "model/trainer/vector_math.h"

namespace chaintag {
namespace {

class Lbfgs {
 public:
  Lbfgs(const OptimizerJob& job, Optimum& state)
      : job_(job),
        state_(state),
        objective_(job.problem, job.problem.training(), job.penalty.l2, job.team),
        size_(objective_.size()),
        l1_(static_cast<float>(job.penalty.l1)),
        scales_(job.problem.StepScales(job.penalty.l2)),
        gradient_(size_),
        l1_slopes_(l1_ > 0 ? size_ : 0),
        direction_(size_),
        last_weights_(size_),
        last_gradient_(size_) {}

  void Run() {
    constexpr size_t kWindow = 6;
    constexpr size_t kRoughlyRight = 12;
    Convergence convergence(job_.tolerance, l1_ > 0 ? 2 * kWindow : kWindow);
    state_.objective = objective_.Evaluate(state_.weights, gradient_) +
                       Move(state_.weights, 0, state_.weights).penalty;
    Measure(false);
    const size_t rescale_at = state_.iterations + kRoughlyRight;
    while (true) {
      if (!Search()) {
        // The memory may be what misleads it.
        if (pairs_.empty()) break;
        pairs_.clear();
        continue;
      }
      if (state_.iterations == rescale_at && l1_ == 0 && job_.problem.has_plain_features())
        Rescale();
      Measure(true);
      if (!FinishIteration(job_, state_, state_.weights) ||
          convergence.Reached(state_, MostLeftToGain()))
        return;
    }
    state_.reason = kNoFurtherProgress;
  }

 private:
  struct Pair {
    Buffer<Coarse> s;
    Buffer<Coarse> y;
    double s_slope = 0;  // s · slope
    double y_slope = 0;  // y · D slope
    // With each pair up to this one, the newest last: that s · this y, and that y · D this y.
    std::deque<double> sy = {};
    std::deque<double> yy = {};
  };
  struct Movement {
    double penalty;
    double expected_gain;
  };

  // Counts only hint at the curvature. Once the model is roughly right, it can be measured. With L1
  // that gains nothing.
  void Rescale() {
    objective_.MeasureVariances(direction_);
    job_.problem.MeasuredStepScales(job_.penalty.l2, direction_, scales_);
    pairs_.clear();
  }

  // The L2 term alone curves the objective enough to bound that. With L1 the bound is too loose to
  // use.
  double MostLeftToGain() const { return l1_ > 0 ? 0 : slope_squares_ / (4 * job_.penalty.l2); }

  // The gradient; with L1, the steepest of the objective's one-sided slopes.
  const Buffer<float>& Slopes() const { return l1_ > 0 ? l1_slopes_ : gradient_; }

  // Finds the slopes and their products with the memory. After a step, that step joins the memory.
  void Measure(bool after_step) {
    if (after_step) AddPair();
    const size_t count = pairs_.size();
    const std::vector<double> sums =
        SumOverBlocks(job_.team, size_, 4 * count + 2, [&](size_t begin, size_t n, double* sum) {
          const float* weights = &state_.weights[begin];
          const float* gradient = &gradient_[begin];
          const float* scales = &scales_[begin];
          if (l1_ > 0) FindL1Slopes(weights, gradient, n, &l1_slopes_[begin]);
          const float* slopes = &Slopes()[begin];
          std::array<float, kBlockSize> scaled_slopes;
          std::array<float, kBlockSize> scaled_y;
          for (size_t i = 0; i < n; ++i) scaled_slopes[i] = scales[i] * slopes[i];
          sum[4 * count] += Dot(slopes, scaled_slopes.data(), n);
          sum[4 * count + 1] += Dot(slopes, slopes, n);
          if (!after_step) return;
          float* s = &last_weights_[begin];
          float* y = &last_gradient_[begin];
          for (size_t i = 0; i < n; ++i) s[i] = weights[i] - s[i];
          for (size_t i = 0; i < n; ++i) y[i] = gradient[i] - y[i];
          // A weight that L1 holds at 0 takes no part, so its gradient says nothing of the
          // curvature.
          for (size_t i = 0; l1_ > 0 && i < n; ++i) y[i] = s[i] == 0 && weights[i] == 0 ? 0 : y[i];
          Coarsen(s, n, &pairs_.back().s[begin]);
          Coarsen(y, n, &pairs_.back().y[begin]);
          for (size_t i = 0; i < n; ++i) scaled_y[i] = scales[i] * y[i];
          for (const Pair& pair : pairs_) {
            AddDots(&pair.s[begin], slopes, y, n, sum);
            AddDots(&pair.y[begin], scaled_slopes.data(), scaled_y.data(), n, sum + 2);
            sum += 4;
          }
        });
    slope_norm_ = std::sqrt(sums[4 * count]);
    slope_squares_ = sums[4 * count + 1];
    for (size_t i = 0; i < count; ++i) {
      pairs_[i].s_slope = sums[4 * i];
      pairs_.back().sy.push_back(sums[4 * i + 1]);
      pairs_[i].y_slope = sums[4 * i + 2];
      pairs_.back().yy.push_back(sums[4 * i + 3]);
    }
    // Partial labels can curve the objective downwards, which the memory cannot hold.
    if (after_step && !(pairs_.back().sy.back() > 0 && pairs_.back().yy.back() > 0))
      pairs_.pop_back();
  }

  void FindL1Slopes(const float* weights, const float* gradient, size_t count,
                    float* slopes) const {
    const float l1 = l1_;
    for (size_t i = 0; i < count; ++i) {
      const float up = gradient[i] + (weights[i] >= 0 ? l1 : -l1);
      const float down = gradient[i] + (weights[i] > 0 ? l1 : -l1);
      slopes[i] = std::min(up, 0.0F) + std::max(down, 0.0F);
    }
  }

  // The two-loop recursion: direction = -(Σ of_s · s + D (Σ of_y · y + of_slope · slope)).
  void FindDirection() {
    const size_t count = pairs_.size();
    const auto sy = [&](size_t older, size_t newer) { return pairs_[newer].sy[older]; };
    const auto yy = [&](size_t a, size_t b) { return pairs_[std::max(a, b)].yy[std::min(a, b)]; };
    std::vector<double> alpha(count);
    for (size_t i = count; i-- > 0;) {
      double product = pairs_[i].s_slope;
      for (size_t j = i + 1; j < count; ++j) product -= alpha[j] * sy(i, j);
      alpha[i] = product / sy(i, i);
    }
    const double gamma =
        count == 0 ? 1 / slope_norm_ : sy(count - 1, count - 1) / yy(count - 1, count - 1);
    std::vector<double> of_s(count);
    for (size_t i = 0; i < count; ++i) {
      double product = gamma * pairs_[i].y_slope;
      for (size_t j = 0; j < count; ++j)
        product += -gamma * alpha[j] * yy(i, j) + (j < i ? of_s[j] * sy(j, i) : 0);
      of_s[i] = alpha[i] - product / sy(i, i);
    }
    ForEachBlock(job_.team, size_, [&](size_t begin, size_t n) {
      float* direction = &direction_[begin];
      const float* slopes = &Slopes()[begin];
      const float* weights = &state_.weights[begin];
      const float* scales = &scales_[begin];
      const auto of_slope = static_cast<float>(-gamma);
      for (size_t i = 0; i < n; ++i) direction[i] = of_slope * slopes[i];
      for (size_t i = 0; i < count; ++i)
        AddScaled(static_cast<float>(gamma * alpha[i]), &pairs_[i].y[begin], n, direction);
      for (size_t i = 0; i < n; ++i) direction[i] *= scales[i];
      for (size_t i = 0; i < count; ++i)
        AddScaled(static_cast<float>(-of_s[i]), &pairs_[i].s[begin], n, direction);
      // A weight leaves 0 only downhill.
      for (size_t i = 0; l1_ > 0 && i < n; ++i)
        direction[i] = weights[i] == 0 && direction[i] * slopes[i] >= 0 ? 0 : direction[i];
    });
  }

  // to = from + step · direction, where with L1 a weight stops at 0 rather than cross it.
  Movement Move(const Buffer<float>& from, float step, Buffer<float>& to) {
    const std::vector<double> sums =
        SumOverBlocks(job_.team, size_, 2, [&](size_t begin, size_t n, double* sum) {
          const float* old = &from[begin];
          float* moved = &to[begin];
          std::array<float, kBlockSize> scratch;
          if (step != 0) {
            const float* direction = &direction_[begin];
            for (size_t i = 0; i < n; ++i) moved[i] = old[i] + step * direction[i];
            for (size_t i = 0; l1_ > 0 && i < n; ++i)
              moved[i] = moved[i] * old[i] < 0 ? 0 : moved[i];
            for (size_t i = 0; i < n; ++i) scratch[i] = moved[i] - old[i];
            sum[1] -= Dot(scratch.data(), l1_ > 0 ? &l1_slopes_[begin] : &last_gradient_[begin], n);
          }
          if (l1_ == 0) return;
          for (size_t i = 0; i < n; ++i) scratch[i] = std::copysign(l1_, moved[i]);
          sum[0] += Dot(scratch.data(), moved, n);
        });
    return {sums[0], sums[1]};
  }

  // Backtracks until the objective falls by a fair share of what the slope promised.
  bool Search() {
    constexpr int kMostTries = 20;
    constexpr double kFairShare = 1e-4;
    if (!(slope_norm_ > 0)) return false;
    FindDirection();

    last_weights_.swap(state_.weights);
    last_gradient_.swap(gradient_);

    double step = 1;
    for (int tries = 0; tries < kMostTries; ++tries) {
      const Movement movement = Move(last_weights_, static_cast<float>(step), state_.weights);
      const double value = objective_.Evaluate(state_.weights, gradient_) + movement.penalty;
      const double gain = state_.objective - value;
      if (gain > 0 && gain >= kFairShare * movement.expected_gain) {
        state_.objective = value;
        return true;
      }
      // Below this, a gain would be lost in rounding.
      if (std::abs(movement.expected_gain) < 1e-8 * state_.objective) break;
      // The minimum of the parabola through what is known.
      const double share = movement.expected_gain / (2 * (movement.expected_gain - gain));
      step *= share > 0.1 ? std::min(share, 0.5) : 0.1;
    }
    last_weights_.swap(state_.weights);
    last_gradient_.swap(gradient_);
    return false;
  }

  // Once the memory is full, the oldest pair gives up its vectors.
  void AddPair() {
    if (pairs_.size() < kLbfgsMemory)
      return pairs_.push_back({Buffer<Coarse>(size_), Buffer<Coarse>(size_)});
    pairs_.push_back({std::move(pairs_.front().s), std::move(pairs_.front().y)});
    pairs_.pop_front();
    for (size_t i = 0; i + 1 < pairs_.size(); ++i) {
      pairs_[i].sy.pop_front();
      pairs_[i].yy.pop_front();
    }
  }

  const OptimizerJob& job_;
  Optimum& state_;
  Objective objective_;
  const size_t size_;
  const float l1_;
  Buffer<float> scales_;
  Buffer<float> gradient_;
  Buffer<float> l1_slopes_;
  Buffer<float> direction_;
  Buffer<float> last_weights_;
  Buffer<float> last_gradient_;
  double slope_norm_ = 0;  // Weighted by D.
  double slope_squares_ = 0;
  std::deque<Pair> pairs_;
};

}  // namespace

void RunLbfgs(const OptimizerJob& job, Optimum& state) { Lbfgs(job, state).Run(); }

}  // namespace chaintag
