// Stochastic gradient descent with a rate for each weight (AdaGrad), so that none needs tuning. The
// exact objective is measured after each pass, and the rates are cut when a pass gains little.
#include <algorithm>
#include <cmath>

#include "model/trainer/algorithms.h"
#include "model/trainer/example_updater.h"
#include "model/trainer/objective.h"

namespace chaintag {
namespace {

class Sgd {
 public:
  Sgd(const OptimizerJob& job, Optimum& state)
      : job_(job),
        state_(state),
        problem_(job.problem),
        updater_(problem_, kNegligible),
        objective_(problem_, problem_.training(), job.l2, job.team),
        weights_(state.point),
        histories_(weights_.size()),
        gradient_(weights_.size()),
        decay_(static_cast<float>(2 * job.l2 / static_cast<double>(problem_.training().size()))) {}

  void Run() {
    constexpr double kLittleGain = 0.002;
    constexpr float kCut = 0.6F;
    // Its last digits would take thousands of passes, which is what the other optimisers are for.
    constexpr double kLoosening = 20;
    constexpr size_t kWindow = 3;
    Convergence convergence(kLoosening * job_.tolerance, kWindow);
    state_.objective = objective_.Evaluate(weights_, gradient_);
    bool was_undone = false;
    do {
      RunPass();
      const double value = objective_.Evaluate(weights_, gradient_);
      if (!(state_.objective - value > kLittleGain * value)) rate_ *= kCut;
      if (value < state_.objective) {
        state_.objective = value;
        state_.point = weights_;
      } else {
        weights_ = state_.point;
        // A pass that was undone says nothing of how much is left, until the rate is tiny.
        was_undone = rate_ > kLeastRate;
      }
    } while (FinishIteration(job_, state_, state_.point) &&
             (std::exchange(was_undone, false) || !convergence.Reached(state_)));
  }

 private:
  static constexpr float kNegligible = 1e-4F;
  static constexpr float kLeastRate = 1e-3F;

  struct History {
    float squares = 0;
    uint32_t updated_at = 0;
  };

  // The penalty since the weight was last touched is paid now, in a form that cannot overshoot.
  void Update(uint32_t weight, float gradient, uint32_t now) {
    History& history = histories_[weight];
    const float unit = problem_.InverseMeanSquare(weight);
    history.squares += gradient * gradient * unit;
    const float rate = rate_ * std::min(unit, 1.0F) / std::sqrt(history.squares + 1);
    const auto idle = static_cast<float>(now - std::exchange(history.updated_at, now));
    weights_[weight] = (weights_[weight] - rate * gradient) /
                       (1 + rate * decay_ * problem_.StiffnessOf(weight) * idle);
  }

  void RunPass() {
    problem_.SetWeights(weights_, job_.team);
    uint32_t now = 0;
    for (const ExampleBatch* batch : updater_.Shuffle()) {
      ++now;
      updater_.pass().Score(*batch);
      updater_.pass().AddLogLoss({problem_.scorer().transitions()}, std::ref(updater_));
      updater_.CollectTransitions();
      for (const uint32_t weight : updater_.FinishGradient(*batch))
        Update(weight, updater_.Gradient(weight), now);
      updater_.Apply(weights_);
    }
    for (uint32_t weight = 0; weight < weights_.size(); ++weight) {
      Update(weight, 0, now);
      histories_[weight].updated_at = 0;
    }
  }

  const OptimizerJob& job_;
  Optimum& state_;
  Problem& problem_;
  ExampleUpdater updater_;
  Objective objective_;
  Buffer<float> weights_;
  Buffer<History> histories_;
  Buffer<float> gradient_;
  const float decay_;
  float rate_ = 0.7F;
};

}  // namespace

void RunSgd(const OptimizerJob& job, Optimum& state) { Sgd(job, state).Run(); }

}  // namespace chaintag
