#pragma once

#include "model/optimize/minimize.h"
#include "model/trainer/problem.h"

namespace chaintag {

// For an algorithm that does not maximise likelihood, the monitor's objective is the number of
// mistakes that the iteration made.
struct OptimizerJob : Search {
  Problem& problem;
  Algorithm algorithm;
  double l2;
};

// Runs the job's algorithm from the given point, which so many iterations have led to.
Optimum Optimize(const OptimizerJob& job, Buffer<float> start, size_t iterations = 0);

// Those that take one example at a time.
void RunSgd(const OptimizerJob& job, Optimum& state);
void RunOnline(const OptimizerJob& job, Optimum& state);

// How many vectors of weights the algorithm holds.
size_t VectorsKeptBy(Algorithm algorithm);
size_t IterationLimit(const TrainOptions& options);

}  // namespace chaintag
