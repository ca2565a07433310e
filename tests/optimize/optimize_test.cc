#include <numeric>

#include "model/optimize/minimize.h"
#include "tests/support/helpers.h"

namespace chaintag {
namespace {

using testing::FloatNear;
using testing::Pointwise;

// 1 + Σ 100 (y - x²)² + (1 - x)² over pairs (x, y), which is least where all are 1.
class Rosenbrock final : public Function {
 public:
  size_t size() const override { return 6; }
  Buffer<float> Preconditioner(bool /*has_l1*/) const override { return {1, 1, 1, 1, 1, 1}; }

  double Evaluate(std::span<const float> point, std::span<float> gradient) override {
    point_.assign(point.begin(), point.end());
    double value = 1;
    for (size_t i = 0; i < size(); i += 2) {
      const double x = point[i];
      const double gap = point[i + 1] - x * x;
      value += 100 * gap * gap + (1 - x) * (1 - x);
      gradient[i] = static_cast<float>(-400 * x * gap - 2 * (1 - x));
      gradient[i + 1] = static_cast<float>(200 * gap);
    }
    return value;
  }

  void MultiplyHessian(std::span<const float> direction, std::span<float> product) override {
    for (size_t i = 0; i < size(); i += 2) {
      const float x = point_[i];
      product[i] =
          (1200 * x * x - 400 * point_[i + 1] + 2) * direction[i] - 400 * x * direction[i + 1];
      product[i + 1] = -400 * x * direction[i] + 200 * direction[i + 1];
    }
  }

 private:
  std::vector<float> point_;
};

// Σ curvature / 2 · (x - centre)², over more variables than one thread's share.
class Bowl final : public Function {
 public:
  static float Curvature(size_t i) { return static_cast<float>(1 + i % 50); }
  static float Centre(size_t i) { return static_cast<float>(i % 7) - 3; }

  size_t size() const override { return 20'001; }
  Buffer<float> Preconditioner(bool /*has_l1*/) const override {
    Buffer<float> ones;
    ones.assign(size(), 1);
    return ones;
  }
  double LeastCurvature() const override { return 1; }

  double Evaluate(std::span<const float> point, std::span<float> gradient) override {
    double value = 0;
    for (size_t i = 0; i < size(); ++i) {
      gradient[i] = Curvature(i) * (point[i] - Centre(i));
      value += gradient[i] * (point[i] - Centre(i)) / 2;
    }
    return value;
  }

  void MultiplyHessian(std::span<const float> direction, std::span<float> product) override {
    for (size_t i = 0; i < size(); ++i) product[i] = Curvature(i) * direction[i];
  }
};

class OptimizeTest : public OnEachTarget {
 protected:
  ThreadTeam team_{2};
};
RUN_ON_EACH_TARGET(OptimizeTest);

TEST_P(OptimizeTest, BothMethodsFollowRosenbrocksValleyToItsEnd) {
  for (const auto minimize : {MinimizeByLbfgs, MinimizeByNewton}) {
    Rosenbrock function;
    Optimum state{.point = {-1.2F, 1, 0, 0, 2, -1}};
    minimize(function, {0, 1e-9, 1000, team_, {}}, state);
    EXPECT_THAT(state.point, testing::Each(FloatNear(1, 0.01F))) << state.reason;
    EXPECT_NEAR(state.objective, 1, 1e-4);
  }
}

// Each variable is its centre, moved towards 0 by l1 / curvature, and no further than 0.
TEST_P(OptimizeTest, AnL1TermShrinksEachVariableOfABowlAndHoldsSomeAtZero) {
  for (const float l1 : {0.0F, 20.5F}) {
    Bowl bowl;
    Optimum state{.point = Buffer<float>(bowl.size(), 0.5F)};
    MinimizeByLbfgs(bowl, {l1, 1e-9, 1000, team_, {}}, state);
    std::vector<float> expected;
    for (size_t i = 0; i < bowl.size(); ++i) {
      const float left = std::abs(Bowl::Centre(i)) - l1 / Bowl::Curvature(i);
      expected.push_back(std::copysign(std::max(0.0F, left), Bowl::Centre(i)));
      if (left < -0.1) {
        ASSERT_EQ(state.point[i], 0) << i;
      }
    }
    EXPECT_THAT(state.point, Pointwise(FloatNear(0.02F), expected));
  }
}

// √(1 + (x - 30)²), which is nearly straight at 0, so a parabola puts its minimum far too far.
class Funnel final : public Function {
 public:
  size_t size() const override { return 1; }
  Buffer<float> Preconditioner(bool /*has_l1*/) const override { return Buffer<float>(1, 1); }

  double Evaluate(std::span<const float> point, std::span<float> gradient) override {
    if (tried.size() < 4) tried.push_back(point[0]);
    const double value = std::hypot(1, point[0] - 30);
    gradient[0] = static_cast<float>((point[0] - 30) / value);
    return value;
  }
  void MultiplyHessian(std::span<const float> /*direction*/,
                       std::span<float> /*product*/) override {}

  std::vector<float> tried;
};

TEST_P(OptimizeTest, TheFirstStepsDoNotLeapFarPastTheMinimum) {
  Funnel function;
  Optimum state{.point = Buffer<float>(1, 0)};
  MinimizeByLbfgs(function, {0, 1e-9, 1000, team_, {}}, state);
  EXPECT_THAT(function.tried, testing::AllOf(testing::SizeIs(4), testing::Each(testing::Lt(60))));
  EXPECT_NEAR(state.point[0], 30, 0.01) << state.reason;
}

// (x - 2)² + (y - x)², where y has no slope until x has moved. With an L1 term of 1, the slopes
// 2 (x - 2) - 2 (y - x) + 1 and 2 (y - x) + 1 are 0 at (1, 0.5).
class Follower final : public Function {
 public:
  size_t size() const override { return 2; }
  Buffer<float> Preconditioner(bool /*has_l1*/) const override { return {1, 1}; }
  float SlightSlope() const override { return 3; }

  double Evaluate(std::span<const float> point, std::span<float> gradient) override {
    const float gap = point[1] - point[0];
    gradient[0] = 2 * (point[0] - 2) - 2 * gap;
    gradient[1] = 2 * gap;
    return (point[0] - 2) * (point[0] - 2) + gap * gap;
  }
  void MultiplyHessian(std::span<const float> /*direction*/,
                       std::span<float> /*product*/) override {}
};

TEST_P(OptimizeTest, AVariableThatWasSetAsideIsCheckedBeforeTheEnd) {
  Follower function;
  Optimum state{.point = {0, 0}};
  MinimizeByLbfgs(function, {1, 1e-9, 1000, team_, {}}, state);
  EXPECT_THAT(state.point, Pointwise(FloatNear(0.01F), {1.0F, 0.5F})) << state.reason;
}

TEST_P(OptimizeTest, TheMonitorOrTheLimitEndsASearch) {
  Bowl bowl;
  Optimum state{.point = Buffer<float>(bowl.size(), 0)};
  MinimizeByLbfgs(bowl, {0, 0, 3, team_, {}}, state);
  EXPECT_EQ(state.reason, "reached the limit of 3 iterations");
  state.reason.clear();
  const auto monitor = [](size_t iteration, double /*objective*/,
                          std::span<const float> /*point*/) {
    return iteration == 5 ? std::optional<std::string>("enough") : std::nullopt;
  };
  MinimizeByLbfgs(bowl, {0, 0, 100, team_, monitor}, state);
  EXPECT_EQ(std::pair(state.iterations, state.reason), std::pair(size_t{5}, std::string("enough")));
}

}  // namespace
}  // namespace chaintag
