// With E[i] = exp(states[i] - max) and F the step's factors, all at most 1:
//
//   behind[i] = (behind[i - 1] · F) ∘ E[i] / forward_sum[i]     so that it sums to 1
//   after[i]  = F · ahead[i + 1]
//   ahead[i]  = after[i] ∘ E[i] / its sum
//   marginals[i] = behind[i] ∘ after[i] / overlap[i]            overlap[i] is that product's sum
//
// A term that underflows here could still matter, if later positions favour it enough. So nothing
// is allowed to fall below kFloor, which makes both passes upper bounds. What the floor adds at
// position i is then at most labels · kFloor / (forward_sum[i] · overlap[i]) of Z, and the answer
// stands if that denominator is never below kLeastTrusted.
#include "model/lattice/scaled_pass.h"

#include <algorithm>

#include "model/core/denormals.h"
#include "model/lattice/sparse_factors.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/lattice/scaled_pass.cc"
#include <hwy/foreach_target.h>

#include "model/lattice/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

// A smaller marginal may be nothing but the floor, and is reported as 0.
constexpr float kLeastMarginal = kFloor / kLeastTrusted;

template <class Shape>
class ScaledPass {
 public:
  HWY_INLINE ScaledPass(Shape shape, const Lattice& lattice, EdgeScores& edge_scores,
                        const ScaledTables& tables)
      : shape_(shape), lattice_(lattice), edge_scores_(edge_scores), tables_(tables) {}

  HWY_INLINE std::optional<double> Run() {
    const size_t length = lattice_.length;
    for (size_t position = 0; position < length; ++position) ExponentiateStates(position);
    // Short rows leave the processor idle between dependent steps, so the passes take turns. Long
    // ones go one after the other, so that only one matrix need stay in the cache.
    constexpr bool kTakeTurns = Shape::kFixedVectors != 0;
    for (size_t step = 0; step < length; ++step) {
      if (lattice_.StopsAt(step)) return std::nullopt;
      StepForward(step);
      if (kTakeTurns) StepBackward(length - 1 - step);
    }
    for (size_t step = 0; !kTakeTurns && step < length; ++step) {
      if (lattice_.StopsAt(step)) return std::nullopt;
      StepBackward(length - 1 - step);
    }
    for (size_t position = 0; position < length; ++position) {
      const float sum = tables_.forward_sums[position];
      if (!(sum * Combine(position) >= kLeastTrusted)) return std::nullopt;
      partition_.Multiply(sum);
    }
    return partition_.Log();
  }

 private:
  using Tag = decltype(Shape::d);
  using Vector = hn::Vec<Tag>;

  HWY_INLINE float* Row(float* table, size_t position) const {
    return table + position * shape_.Stride();
  }

  template <class Body>
  HWY_INLINE void EachVector(const Body& body) const {
    for (size_t i = 0; i < shape_.Stride(); i += hn::Lanes(kD)) body(i);
  }

  HWY_INLINE void ExponentiateStates(size_t position) {
    const float* states = lattice_.states + position * shape_.Stride();
    float* factors = Row(tables_.state_factors, position);
    const Vector most = FiniteMax(kD, states, shape_.Stride());
    EachVector([&](size_t i) HWY_ATTR {
      hn::StoreU(ExpOfNonPositive(kD, hn::Sub(hn::LoadU(kD, states + i), most)), kD, factors + i);
    });
    partition_.AddLog(hn::GetLane(most));
  }

  // Sets `row` to what `produce` emits, times the state factors, scaled to sum to 1. Returns the
  // sum that it had.
  template <class Produce>
  HWY_INLINE float Absorb(size_t position, float* row, const Produce& produce) {
    const float* factors = Row(tables_.state_factors, position);
    Vector sum = hn::Zero(kD);
    produce([&](size_t i, Vector arriving) HWY_ATTR {
      const Vector mass =
          hn::Max(hn::Mul(arriving, hn::LoadU(kD, factors + i)), hn::Set(kD, kFloor));
      hn::StoreU(mass, kD, row + i);
      sum = hn::Add(sum, mass);
    });
    sum = hn::SumOfLanes(kD, sum);
    const Vector scale = hn::Div(hn::Set(kD, 1), sum);
    EachVector([&](size_t i)
                   HWY_ATTR { hn::StoreU(hn::Mul(hn::LoadU(kD, row + i), scale), kD, row + i); });
    return hn::GetLane(sum);
  }

  HWY_INLINE const SparseFactors* SparseInto(size_t position) const {
    return Shape::kFixedVectors != 0 || position == lattice_.length || lattice_.VariesAt(position)
               ? nullptr
               : lattice_.transitions->sparse();
  }

  HWY_INLINE void StepForward(size_t position) {
    float* behind = Row(tables_.behind, position);
    tables_.forward_sums[position] = Absorb(position, behind, [&](const auto& emit) HWY_ATTR {
      if (position == 0) return EachVector([&](size_t i) HWY_ATTR { emit(i, hn::Set(kD, 1)); });
      const EdgeScores::Factors factors = edge_scores_.FactorsAt(position);
      partition_.AddLog(factors.shift);
      if (const SparseFactors* sparse = SparseInto(position)) {
        sparse->forward().Apply(behind - shape_.Stride(), behind);
        return EachVector([&](size_t i) HWY_ATTR { emit(i, hn::LoadU(kD, behind + i)); });
      }
      Product<SumProduct>(shape_, behind - shape_.Stride(), EveryRow{lattice_.labels()},
                          factors.matrix, emit);
    });
  }

  // Leaves after[position] in the row of marginals.
  HWY_INLINE void StepBackward(size_t position) {
    float* after = Row(tables_.marginals, position);
    float* ahead = Row(tables_.ahead, position);
    Absorb(position, ahead, [&](const auto& emit) HWY_ATTR {
      if (const SparseFactors* sparse = SparseInto(position + 1)) {
        sparse->backward().Apply(ahead + shape_.Stride(), after);
      } else if (position + 1 < lattice_.length && !lattice_.VariesAt(position + 1)) {
        return Product<SumProduct>(shape_, ahead + shape_.Stride(), EveryRow{lattice_.labels()},
                                   lattice_.transitions->factors_transposed(),
                                   [&](size_t i, Vector arriving) HWY_ATTR {
                                     hn::StoreU(arriving, kD, after + i);
                                     emit(i, arriving);
                                   });
      } else {
        FillAfterByRows(position, after);
      }
      EachVector([&](size_t i) HWY_ATTR { emit(i, hn::LoadU(kD, after + i)); });
    });
  }

  // For the last position, and for a step whose matrix has no transposed copy.
  HWY_NOINLINE void FillAfterByRows(size_t position, float* after) {
    std::fill_n(after, shape_.Stride(), 0.0F);
    if (position + 1 == lattice_.length) {
      std::fill_n(after, lattice_.labels(), 1.0F);
      return;
    }
    const float* factors = edge_scores_.FactorsAt(position + 1).matrix;
    const float* next = Row(tables_.ahead, position + 1);
    for (size_t label = 0; label < lattice_.labels(); ++label, factors += shape_.Stride()) {
      Vector sum = hn::Zero(kD);
      EachVector([&](size_t i) HWY_ATTR {
        sum = hn::MulAdd(hn::LoadU(kD, factors + i), hn::LoadU(kD, next + i), sum);
      });
      after[label] = hn::GetLane(hn::SumOfLanes(kD, sum));
    }
  }

  // Makes the marginals, divides `behind` by the overlap, and returns the overlap.
  HWY_INLINE float Combine(size_t position) {
    float* behind = Row(tables_.behind, position);
    float* marginals = Row(tables_.marginals, position);
    Vector overlap = hn::Zero(kD);
    EachVector([&](size_t i) HWY_ATTR {
      overlap = hn::MulAdd(hn::LoadU(kD, behind + i), hn::LoadU(kD, marginals + i), overlap);
    });
    overlap = hn::SumOfLanes(kD, overlap);
    const Vector scale = hn::Div(hn::Set(kD, 1), overlap);
    EachVector([&](size_t i) HWY_ATTR {
      const Vector scaled = hn::Mul(hn::LoadU(kD, behind + i), scale);
      const Vector marginal =
          hn::Min(hn::Mul(scaled, hn::LoadU(kD, marginals + i)), hn::Set(kD, 1));
      hn::StoreU(scaled, kD, behind + i);
      hn::StoreU(hn::IfThenElseZero(hn::Gt(marginal, hn::Set(kD, kLeastMarginal)), marginal), kD,
                 marginals + i);
    });
    return hn::GetLane(overlap);
  }

  static constexpr Tag kD{};
  const Shape shape_;
  const Lattice& lattice_;
  EdgeScores& edge_scores_;
  const ScaledTables tables_;
  LogOfProduct partition_;
};

template <class Shape>
HWY_NOINLINE HWY_FLATTEN std::optional<double> RunWithShape(Shape shape, const Lattice& lattice,
                                                            EdgeScores& edge_scores,
                                                            const ScaledTables& tables) {
  return ScaledPass<Shape>(shape, lattice, edge_scores, tables).Run();
}

std::optional<double> ScaledPassKernel(const Lattice& lattice, EdgeScores& edge_scores,
                                       const ScaledTables& tables) {
  return WithRowShape(lattice.stride(), [&](auto shape) HWY_ATTR {
    return RunWithShape(shape, lattice, edge_scores, tables);
  });
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {

HWY_EXPORT(ScaledPassKernel);

std::optional<double> RunScaledPass(const Lattice& lattice, EdgeScores& edge_scores,
                                    const ScaledTables& tables) {
  const FlushDenormals flush;
  return HWY_DYNAMIC_DISPATCH(ScaledPassKernel)(lattice, edge_scores, tables);
}

}  // namespace chaintag
#endif
