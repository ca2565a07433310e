#include "model/trainer/algorithms.h"

#include "model/trainer/objective.h"

namespace chaintag {

Optimum Optimize(const OptimizerJob& job, Buffer<float> start, size_t iterations) {
  Optimum state{.point = std::move(start), .iterations = iterations};
  if (job.algorithm == Algorithm::kLbfgs || job.algorithm == Algorithm::kNewton) {
    Objective objective(job.problem, job.problem.training(), job.l2, job.team);
    (job.algorithm == Algorithm::kLbfgs ? MinimizeByLbfgs : MinimizeByNewton)(objective, job,
                                                                              state);
  } else {
    (job.algorithm == Algorithm::kSgd ? RunSgd : RunOnline)(job, state);
  }
  return state;
}

size_t VectorsKeptBy(Algorithm algorithm) {
  return algorithm == Algorithm::kLbfgs ? kLbfgsMemory + 8 : 9;
}

size_t IterationLimit(const TrainOptions& options) {
  return options.max_iterations.value_or(FitsLikelihood(options.algorithm) ? 1000 : 30);
}

}  // namespace chaintag
