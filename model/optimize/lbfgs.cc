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

#include "model/core/status.h"
#include "model/optimize/minimize.h"
#include "model/optimize/working_set.h"

namespace chaintag {
namespace {

class Lbfgs {
 public:
  Lbfgs(Function& function, const Search& search, Optimum& state)
      : search_(search), state_(state), function_(function), l1_(static_cast<float>(search.l1)) {}

  void Run() {
    constexpr size_t kWindow = 6;
    constexpr size_t kRoughlyRight = 12;
    constexpr size_t kStepsBetweenChecks = 8;
    Convergence convergence(search_.tolerance, l1_ > 0 ? 2 * kWindow : kWindow);
    Begin();
    bool may_stop = false;
    for (size_t steps = 1;; ++steps) {
      const bool checks = l1_ > 0 && (may_stop || steps % kStepsBetweenChecks == 0);
      while (!SearchLine(checks)) {
        if (Recover()) continue;
        state_.reason = kNoFurtherProgress;
        return End();
      }
      // With L1 a better preconditioner gains nothing.
      if (steps == kRoughlyRight + 1 && l1_ == 0 &&
          function_.ImprovePreconditioner(diagonal_, direction_))
        pairs_.clear();
      Measure(true);
      const bool is_complete = l1_ == 0 || (checks && !Check(may_stop) && threshold_ == l1_);
      if (!FinishIteration(search_, state_, l1_ > 0 ? state_.point : point_)) return End();
      may_stop = convergence.Reached(state_, MostLeftToGain());
      if (may_stop && is_complete) return End();
      state_.reason.clear();
    }
  }

 private:
  void Begin() {
    if (l1_ > 0) {
      working_set_.emplace(function_, state_.point, search_.team);
      working_set_->Read(point_, gradient_, diagonal_);
    } else {
      point_ = std::move(state_.point);
      diagonal_ = function_.Preconditioner(false);
    }
    Resize();
    state_.objective = Evaluate(true) + Move(point_, 0, point_).penalty;
    Measure(false);
    if (l1_ > 0) Check(false);
  }

  void End() {
    if (l1_ == 0) state_.point = std::move(point_);
  }

  void Resize() {
    size_ = point_.size();
    for (Buffer<float>* vector : {&gradient_, &direction_, &last_point_, &last_gradient_})
      Reshape(*vector, size_);
    Reshape(pseudo_gradient_, l1_ > 0 ? size_ : 0);
  }

  double Evaluate(bool checks) {
    return l1_ > 0 ? working_set_->Evaluate(point_, gradient_, checks)
                   : function_.Evaluate(point_, gradient_);
  }

  // Chooses the working set anew. Returns whether the newcomers have more to give than the rest.
  // A variable that leaves or joins has no slope or no memory, so the dot products still hold.
  bool Check(bool is_strict) {
    // Most that have a slight slope at first would only have to find their way back to 0.
    constexpr float kEasing = 0.4F;
    const float eased = threshold_ == 0 ? function_.SlightSlope() : kEasing * threshold_;
    threshold_ = is_strict ? l1_ : std::max(l1_, eased);
    const double rest = gradient_squares_;
    const double newcomers = working_set_->Choose(threshold_, l1_);
    working_set_->Read(point_, gradient_, diagonal_);
    std::vector<Buffer<Coarse>*> memory;
    for (Pair& pair : pairs_) memory.insert(memory.end(), {&pair.s, &pair.y});
    working_set_->Carry(memory);
    Resize();
    Measure(false);
    return newcomers > rest;
  }

  // After a search that failed. Returns whether there is anything else to try.
  bool Recover() {
    // The memory may be what misleads it.
    if (!std::exchange(pairs_, {}).empty()) return true;
    if (l1_ == 0) return false;
    Evaluate(true);
    return Check(true);
  }

  struct Pair {
    Buffer<Coarse> s;
    Buffer<Coarse> y;
    double sg = 0;  // s · g
    double yg = 0;  // y · D g
    // With each pair up to this one, the newest last: that s · this y, and that y · D this y.
    std::deque<double> sy = {};
    std::deque<double> yy = {};
  };
  struct Movement {
    double penalty;
    double expected_gain;
  };

  // With L1 the bound is too loose to use.
  double MostLeftToGain() const {
    return l1_ > 0 ? 0 : gradient_squares_ / (2 * function_.LeastCurvature());
  }

  // The gradient g; with L1, the pseudo-gradient: the steeper of the one-sided slopes, downhill.
  const Buffer<float>& SteepestGradient() const { return l1_ > 0 ? pseudo_gradient_ : gradient_; }

  // Finds g. After a step, that step joins the memory, and g is multiplied by all of it.
  void Measure(bool after_step) {
    if (after_step) AddPair();
    const size_t count = pairs_.size();
    const std::vector<double> sums =
        SumOverBlocks(search_.team, size_, 4 * count + 2, [&](size_t begin, size_t n, double* sum) {
          const float* point = &point_[begin];
          const float* gradient = &gradient_[begin];
          const float* diagonal = &diagonal_[begin];
          if (l1_ > 0) FindPseudoGradient(point, gradient, n, &pseudo_gradient_[begin]);
          const float* g = &SteepestGradient()[begin];
          std::array<float, kBlockSize> scaled_g;
          std::array<float, kBlockSize> scaled_y;
          for (size_t i = 0; i < n; ++i) scaled_g[i] = diagonal[i] * g[i];
          sum[4 * count] += Dot(g, scaled_g.data(), n);
          sum[4 * count + 1] += Dot(g, g, n);
          if (!after_step) return;
          float* s = &last_point_[begin];
          float* y = &last_gradient_[begin];
          for (size_t i = 0; i < n; ++i) s[i] = point[i] - s[i];
          for (size_t i = 0; i < n; ++i) y[i] = gradient[i] - y[i];
          // A variable that L1 holds at 0 takes no part, so its gradient says nothing of the
          // curvature.
          for (size_t i = 0; l1_ > 0 && i < n; ++i) y[i] = s[i] == 0 && point[i] == 0 ? 0 : y[i];
          Coarsen(s, n, &pairs_.back().s[begin]);
          Coarsen(y, n, &pairs_.back().y[begin]);
          for (size_t i = 0; i < n; ++i) scaled_y[i] = diagonal[i] * y[i];
          for (const Pair& pair : pairs_) {
            AddDots(&pair.s[begin], g, y, n, sum);
            AddDots(&pair.y[begin], scaled_g.data(), scaled_y.data(), n, sum + 2);
            sum += 4;
          }
        });
    gradient_norm_ = std::sqrt(sums[4 * count]);
    gradient_squares_ = sums[4 * count + 1];
    for (size_t i = 0; after_step && i < count; ++i) {
      pairs_[i].sg = sums[4 * i];
      pairs_.back().sy.push_back(sums[4 * i + 1]);
      pairs_[i].yg = sums[4 * i + 2];
      pairs_.back().yy.push_back(sums[4 * i + 3]);
    }
    // The function may curve downwards, which the memory cannot hold.
    if (after_step && !(pairs_.back().sy.back() > 0 && pairs_.back().yy.back() > 0))
      pairs_.pop_back();
  }

  void FindPseudoGradient(const float* point, const float* gradient, size_t count, float* g) const {
    const float l1 = l1_;
    for (size_t i = 0; i < count; ++i) {
      const float up = gradient[i] + (point[i] >= 0 ? l1 : -l1);
      const float down = gradient[i] + (point[i] > 0 ? l1 : -l1);
      g[i] = std::min(up, 0.0F) + std::max(down, 0.0F);
    }
  }

  // The two-loop recursion: direction = -(γ D (g - Σ α y) + Σ (α - β) s).
  void FindDirection() {
    const size_t count = pairs_.size();
    const auto sy = [&](size_t older, size_t newer) { return pairs_[newer].sy[older]; };
    const auto yy = [&](size_t a, size_t b) { return pairs_[std::max(a, b)].yy[std::min(a, b)]; };
    std::vector<double> alpha(count);
    for (size_t i = count; i-- > 0;) {
      double product = pairs_[i].sg;
      for (size_t j = i + 1; j < count; ++j) product -= alpha[j] * sy(i, j);
      alpha[i] = product / sy(i, i);
    }
    const double gamma =
        count == 0 ? 1 / gradient_norm_ : sy(count - 1, count - 1) / yy(count - 1, count - 1);
    std::vector<double> alpha_less_beta(count);
    for (size_t i = 0; i < count; ++i) {
      double product = gamma * pairs_[i].yg;
      for (size_t j = 0; j < count; ++j)
        product += -gamma * alpha[j] * yy(i, j) + (j < i ? alpha_less_beta[j] * sy(j, i) : 0);
      alpha_less_beta[i] = alpha[i] - product / sy(i, i);
    }
    ForEachBlock(search_.team, size_, [&](size_t begin, size_t n) {
      float* direction = &direction_[begin];
      const float* g = &SteepestGradient()[begin];
      const float* point = &point_[begin];
      const float* diagonal = &diagonal_[begin];
      const auto of_g = static_cast<float>(-gamma);
      for (size_t i = 0; i < n; ++i) direction[i] = of_g * g[i];
      for (size_t i = 0; i < count; ++i)
        AddScaled(static_cast<float>(gamma * alpha[i]), &pairs_[i].y[begin], n, direction);
      for (size_t i = 0; i < n; ++i) direction[i] *= diagonal[i];
      for (size_t i = 0; i < count; ++i)
        AddScaled(static_cast<float>(-alpha_less_beta[i]), &pairs_[i].s[begin], n, direction);
      // A variable leaves 0 only downhill.
      for (size_t i = 0; l1_ > 0 && i < n; ++i)
        direction[i] = point[i] == 0 && direction[i] * g[i] >= 0 ? 0 : direction[i];
    });
  }

  // to = from + step · direction, where with L1 a variable stops at 0 rather than cross it.
  Movement Move(const Buffer<float>& from, float step, Buffer<float>& to) {
    const std::vector<double> sums =
        SumOverBlocks(search_.team, size_, 2, [&](size_t begin, size_t n, double* sum) {
          const float* old = &from[begin];
          float* moved = &to[begin];
          std::array<float, kBlockSize> scratch;
          if (step != 0) {
            const float* direction = &direction_[begin];
            for (size_t i = 0; i < n; ++i) moved[i] = old[i] + step * direction[i];
            for (size_t i = 0; l1_ > 0 && i < n; ++i)
              moved[i] = moved[i] * old[i] < 0 ? 0 : moved[i];
            for (size_t i = 0; i < n; ++i) scratch[i] = moved[i] - old[i];
            sum[1] -=
                Dot(scratch.data(), l1_ > 0 ? &pseudo_gradient_[begin] : &last_gradient_[begin], n);
          }
          if (l1_ == 0) return;
          for (size_t i = 0; i < n; ++i) scratch[i] = std::copysign(l1_, moved[i]);
          sum[0] += Dot(scratch.data(), moved, n);
        });
    return {sums[0], sums[1]};
  }

  // A short memory can throw one variable far past its place, where scores are too wide for the
  // fast pass.
  double FirstStep() const {
    constexpr size_t kShortMemory = 4;
    constexpr float kLongestMove = 10;
    if (pairs_.size() > kShortMemory) return 1;
    float longest = kLongestMove;
    for (const float move : direction_) longest = std::max(longest, std::abs(move));
    return kLongestMove / longest;
  }

  // Backtracks until the objective falls by a fair share of what the gradient promised.
  bool SearchLine(bool checks) {
    constexpr int kMostTries = 20;
    constexpr double kFairShare = 1e-4;
    if (!(gradient_norm_ > 0)) return false;
    FindDirection();

    last_point_.swap(point_);
    last_gradient_.swap(gradient_);

    double step = FirstStep();
    for (int tries = 0; tries < kMostTries; ++tries) {
      const Movement movement = Move(last_point_, static_cast<float>(step), point_);
      function_.SetCeiling(2 * state_.objective);
      const double value = Evaluate(checks) + movement.penalty;
      function_.SetCeiling(INFINITY);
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
    last_point_.swap(point_);
    last_gradient_.swap(gradient_);
    if (l1_ > 0) working_set_->SetPoint(point_);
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

  const Search& search_;
  Optimum& state_;
  Function& function_;
  const float l1_;
  std::optional<WorkingSet> working_set_;  // With L1. The vectors are then of its members.
  float threshold_ = 0;                    // The slope that the last check asked of a newcomer.
  size_t size_ = 0;
  Buffer<float> point_;
  Buffer<float> diagonal_;
  Buffer<float> gradient_;
  Buffer<float> pseudo_gradient_;
  Buffer<float> direction_;
  Buffer<float> last_point_;
  Buffer<float> last_gradient_;
  double gradient_norm_ = 0;  // Weighted by D.
  double gradient_squares_ = 0;
  std::deque<Pair> pairs_;
};

}  // namespace

void MinimizeByLbfgs(Function& function, const Search& search, Optimum& state) {
  Lbfgs(function, search, state).Run();
}

}  // namespace chaintag
