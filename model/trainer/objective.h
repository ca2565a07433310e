#pragma once

#include <deque>
#include <span>

#include "model/optimize/function.h"
#include "model/trainer/batch_pass.h"

namespace chaintag {

// -Σ weight · log P(labels | input) + l2 · |w|² over some batches, on all of a team's threads. Each
// thread always takes the same batches and sums by itself, so results repeat to the last bit.
class Objective final : public Function {
 public:
  Objective(Problem& problem, std::span<const ExampleBatch> batches, double l2, ThreadTeam& team);

  size_t size() const override { return problem_.size(); }
  double Evaluate(std::span<const float> weights, std::span<float> gradient) override;
  void MultiplyHessian(std::span<const float> direction, std::span<float> product) override;
  Buffer<float> Preconditioner() const override { return problem_.StepScales(l2_); }
  bool ImprovePreconditioner(std::span<float> diagonal, std::span<float> scratch) override;
  double LeastCurvature() const override { return 2 * l2_; }

 private:
  enum class Wanted { kGradient, kHessianProduct, kVariances };
  struct Shard {
    BatchPass pass;
    std::vector<const ExampleBatch*> batches;
    Buffer<float> gradient;              // Laid out like the packed weights.
    std::vector<uint64_t> touched = {};  // A bit for each weight that its batches can touch.
    size_t places = 0;
    double loss = 0;
  };

  void FindTouched(Shard& shard);
  void RunShards(Wanted wanted);
  void Run(Shard& shard, Wanted wanted);
  // Moves the shards' gradients to `out`, adds the penalty's at `point` if there is one, and
  // returns |point|².
  double Gather(std::span<const float> point, std::span<float> out);

  Problem& problem_;
  double l2_;
  ThreadTeam& team_;
  std::deque<Shard> shards_;
  Buffer<float> packed_direction_;
};

}  // namespace chaintag
