#pragma once

#include <cmath>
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
  void SetCeiling(double value) override { ceiling_ = value; }
  void Narrow(const VariableSet& moving) override;
  double EvaluateNarrowly(std::span<const float> weights, std::span<float> gradient) override;
  void MultiplyHessian(std::span<const float> direction, std::span<float> product) override;
  Buffer<float> Preconditioner(bool has_l1) const override {
    return problem_.StepScales(l2_, has_l1, team_);
  }
  // More than one occurrence can give.
  float SlightSlope() const override { return 1.25; }
  bool ImprovePreconditioner(std::span<float> diagonal, std::span<float> scratch) override;
  double LeastCurvature() const override { return 2 * l2_; }

 private:
  enum class Wanted { kGradient, kNarrowGradient, kHessianProduct, kVariances };
  struct Shard {
    BatchPass pass;
    std::vector<const ExampleBatch*> batches;
    Buffer<float> gradient;    // Laid out like the packed weights.
    VariableSet touched = {};  // The weights that its batches and its words can touch.
    size_t places = 0;
    double loss = 0;
  };

  // Calls `visit` with each part of the word rows that a shard takes.
  void EachWordPart(size_t shard, absl::FunctionRef<void(size_t)> visit) const;
  void FindTouched(size_t index);
  void SetWeights(std::span<const float> weights);
  double Differentiate(Wanted wanted, std::span<const float> weights, std::span<float> gradient);
  void RunShards(Wanted wanted);
  void Run(Shard& shard, Wanted wanted);
  // Moves the shards' gradients to `out`, adds the penalty's at `point` if there is one, and
  // returns |point|².
  double Gather(Wanted wanted, std::span<const float> point, std::span<float> out);

  Problem& problem_;
  double l2_;
  double ceiling_ = INFINITY;
  ThreadTeam& team_;
  std::deque<Shard> shards_;
  Buffer<float> packed_direction_;

  // Once it has been narrowed.
  const VariableSet* moving_ = nullptr;
  std::vector<uint32_t> moving_transitions_;
  std::optional<SparseFactors> sparse_;
  bool is_sparse_ = false;      // At the present weights.
  bool has_weights_ = false;    // Whether the scorer has those that do not move.
  bool has_leftovers_ = false;  // Whether the shards hold derivatives that were not wanted.
};

}  // namespace chaintag
