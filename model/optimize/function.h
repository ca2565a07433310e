#pragma once

#include <span>

#include "model/core/buffer.h"
#include "model/optimize/variable_set.h"

namespace chaintag {

// A smooth function to minimise, which is never below 0.
class Function {
 public:
  virtual size_t size() const = 0;
  // May be infinite or NaN where it cannot be computed.
  virtual double Evaluate(std::span<const float> point, std::span<float> gradient) = 0;
  // A value above this is of no use, so an evaluation may give up and return infinity.
  virtual void SetCeiling(double /*value*/) {}
  // From now on only these variables will change, and the rest are 0. The set must last.
  virtual void Narrow(const VariableSet& /*moving*/) {}
  // After that: the same, but only their part of the gradient need be set.
  virtual double EvaluateNarrowly(std::span<const float> point, std::span<float> gradient) {
    return Evaluate(point, gradient);
  }
  // For Newton's method: the Hessian at the point last evaluated, times `direction`.
  virtual void MultiplyHessian(std::span<const float> direction, std::span<float> product) = 0;

  // A guess at the diagonal of the inverse Hessian, up to a factor. A variable with 0 never moves.
  virtual Buffer<float> Preconditioner(bool has_l1) const = 0;
  // Returns whether it has a better one, near the point last evaluated. `scratch` is as large.
  virtual bool ImprovePreconditioner(std::span<float> /*diagonal*/, std::span<float> /*scratch*/) {
    return false;
  }
  // With L1: a slope that is no reason for a variable to leave 0 in the first iterations.
  virtual float SlightSlope() const { return 0; }
  // In any direction and at any point. It bounds what is left to gain, if it is above 0.
  virtual double LeastCurvature() const { return 0; }

 protected:
  ~Function() = default;
};

}  // namespace chaintag
