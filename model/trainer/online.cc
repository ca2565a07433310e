// The averaged perceptron, passive-aggressive and AROW. Each decodes an example and, if the best
// path is wrong, moves the weights from that path's features towards the right one's. They differ
// only in how far each weight moves.
#include <algorithm>
#include <cmath>

#include "model/trainer/algorithms.h"
#include "model/trainer/example_updater.h"

namespace chaintag {
namespace {

// AROW's r. At CRFsuite's 1, variances shrink so soon that accuracy is half a point or more lower.
constexpr float kArowCaution = 10;
// From nothing, the perceptron's step sets only a scale. This one is that of a calibrated model, so
// a warm start keeps what it knew.
constexpr float kPerceptronStep = 1.0F / 16;
// A label that is right by less than this counts as a mistake, which gains a few tenths of a point.
constexpr float kNarrowWin = 5 * kPerceptronStep;

class Online {
 public:
  Online(const OptimizerJob& job, Optimum& state)
      : job_(job),
        state_(state),
        updater_(job.problem, 0),
        weights_(state.point),
        lags_(weights_.size(), 0),
        variances_(weights_.size()) {
    // Large values would otherwise swamp the rest.
    for (size_t weight = 0; weight < weights_.size(); ++weight)
      variances_[weight] = std::min(job.problem.InverseMeanSquare(weight), 1.0F);
  }

  void Run() {
    do {
      job_.problem.SetWeights(weights_, job_.team);
      state_.objective = 0;
      for (const ExampleBatch* batch : updater_.Shuffle()) {
        state_.objective += static_cast<double>(Learn(*batch));
        ++steps_;
      }
      // The mean of the weights after each step, without having summed them at each step.
      const double share = 1 / steps_;
      for (size_t weight = 0; weight < weights_.size(); ++weight)
        state_.point[weight] = static_cast<float>(weights_[weight] - lags_[weight] * share);
      if (state_.objective == 0)
        state_.reason = "converged: it labels the training data without a mistake";
    } while (FinishIteration(job_, state_, state_.point));
  }

 private:
  // Returns the number of mistakes.
  size_t Learn(const ExampleBatch& batch) {
    const ExampleBatch::Member& member = batch.members[0];
    const float importance = member.example->weight;
    BatchPass& pass = updater_.pass();
    pass.Score(batch);
    pass.Handicap(member, kNarrowWin);
    const double best_score = pass.BestPath(member, best_);
    const double shortfall = best_score - pass.BestLabelledPath(member, right_);
    size_t mistakes = 0;
    for (size_t position = 0; position < best_.size(); ++position)
      mistakes += best_[position] != right_[position] ? 1 : 0;
    if (mistakes == 0 || importance == 0) return 0;

    pass.AddPath(member, right_, 1, std::ref(updater_));
    pass.AddPath(member, best_, -1, std::ref(updater_));
    updater_.CollectTransitions(right_);
    updater_.CollectTransitions(best_);
    const std::span<const uint32_t> touched = updater_.FinishGradient(batch);
    double spread = 0;
    for (const uint32_t weight : touched) {
      __builtin_prefetch(&weights_[weight]);
      __builtin_prefetch(&lags_[weight]);
      __builtin_prefetch(&job_.problem.indexes().first[weight]);
      spread += variances_[weight] * updater_.Gradient(weight) * updater_.Gradient(weight);
    }
    const double step = importance * StepFor(shortfall, static_cast<double>(mistakes), spread);
    for (const uint32_t weight : touched) {
      const float difference = updater_.Gradient(weight);
      const double change = step * variances_[weight] * difference;
      weights_[weight] += static_cast<float>(change);
      lags_[weight] += change * steps_;
      if (job_.algorithm == Algorithm::kArow)
        variances_[weight] /= 1 + variances_[weight] * difference * difference / kArowCaution;
    }
    updater_.Apply(weights_);
    return mistakes;
  }

  // A step of (shortfall + margin) / spread would just put the right path ahead by that margin.
  double StepFor(double shortfall, double mistakes, double spread) const {
    if (job_.algorithm == Algorithm::kPassiveAggressive)
      return std::min(1.0, (shortfall + std::sqrt(mistakes)) / spread);
    if (job_.algorithm == Algorithm::kArow) return (shortfall + mistakes) / (spread + kArowCaution);
    return kPerceptronStep;
  }

  const OptimizerJob& job_;
  Optimum& state_;
  ExampleUpdater updater_;
  Buffer<float> weights_;
  Buffer<double> lags_;  // Σ change · the steps before it.
  Buffer<float> variances_;
  double steps_ = 0;
  std::vector<Label> best_;
  std::vector<Label> right_;
};

}  // namespace

void RunOnline(const OptimizerJob& job, Optimum& state) { Online(job, state).Run(); }

}  // namespace chaintag
