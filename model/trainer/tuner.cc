#include "model/trainer/tuner.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "model/dataset/learned_lists.h"
#include "model/trainer/held_out.h"

namespace chaintag {
namespace {

// From the strongest penalties to the weakest, with each pair next to the one before.
std::vector<Trial> PathThrough(TuneOptions grid) {
  std::sort(grid.l1s.rbegin(), grid.l1s.rend());
  std::sort(grid.l2s.rbegin(), grid.l2s.rend());
  std::vector<Trial> trials;
  for (const double l1 : grid.l1s) {
    for (const double l2 : grid.l2s) trials.push_back({{l1, l2}});
    std::reverse(grid.l2s.begin(), grid.l2s.end());
  }
  return trials;
}

size_t CountSeen(const Examples& examples, const Split& split) {
  absl::flat_hash_set<uint64_t> trained_on;
  for (const size_t index : split.training) trained_on.insert(examples[index].input_hash);
  return std::count_if(split.held_out.begin(), split.held_out.end(), [&](size_t index) {
    return trained_on.contains(examples[index].input_hash);
  });
}

}  // namespace

absl::StatusOr<Tuning> Tune(const TrainingData& data, const TrainOptions& options,
                            const TuneOptions& grid, const Model* init, const TrainHooks& hooks) {
  const double tolerance = Roughly(ChooseTolerance(options, data, init));
  const bool has_dev = data.examples.size() > data.training_count;
  const size_t folds = has_dev ? 1 : grid.folds;
  if (folds > data.folds.family_count) {
    return Invalid("{} cannot make {} folds; give --dev, or fewer --folds",
                   Counted(data.folds.family_count, "different sequence"), folds);
  }
  ThreadTeam team(options.threads);
  Tuning tuning{.measure = {}, .trials = PathThrough(grid)};
  for (size_t fold = 0; fold < folds; ++fold) {
    const Split split = has_dev ? Split::WithDev(data) : Split::OffFold(data, fold, folds);
    tuning.held_out += split.held_out.size();
    tuning.held_out_seen += CountSeen(data.examples, split);
    std::optional<TrainingData> unaware;
    if (!has_dev && data.has_learned_lists) {
      CHAINTAG_ASSIGN(unaware, WithListsFrom(split.training, data, options, init));
    }
    CHAINTAG_ASSIGN(Problem problem,
                    PoseProblem(unaware ? *unaware : data, split, options, init, hooks, team));
    Buffer<float> weights = problem.PointOf(problem.initial());
    for (Trial& trial : tuning.trials) {
      const std::string stage = fmt::format(
          "{}l1 {:g}, l2 {:g}", has_dev ? "" : fmt::format("fold {} of {}, ", fold + 1, folds),
          trial.penalty.l1, trial.penalty.l2);
      const auto monitor = [&](size_t iteration, double objective,
                               std::span<const float> /*weights*/) {
        if (hooks.progress) hooks.progress({stage, iteration, objective});
        return hooks.IsInterrupted() ? std::optional<std::string>("interrupted") : std::nullopt;
      };
      weights = Optimize({{trial.penalty.l1, tolerance, IterationLimit(options), team, monitor},
                          problem,
                          options.algorithm,
                          trial.penalty.l2},
                         std::move(weights))
                    .point;
      if (hooks.IsInterrupted())
        return absl::CancelledError(
            "interrupted before the search was finished, so no model was written");
      problem.SetWeights(weights, team);
      const Evaluation evaluation = EvaluateHeldOut(problem, {}, team);
      tuning.measure = evaluation.HeadlineName();
      trial.score += evaluation.Headline() / static_cast<double>(folds);
      for (size_t weight = 0; weight < weights.size(); ++weight)
        trial.weights +=
            problem.WeightAt(weights, weight) != 0 ? 1 / static_cast<double>(folds) : 0;
    }
  }
  // Of equal scores, the first has the strongest penalty.
  tuning.best = std::max_element(tuning.trials.begin(), tuning.trials.end(),
                                 [](const Trial& a, const Trial& b) { return a.score < b.score; }) -
                tuning.trials.begin();
  return tuning;
}

}  // namespace chaintag
