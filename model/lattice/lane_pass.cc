// scaled_pass.cc has the recurrences and the reason for the floor. Here a table is indexed
// [position][label][lane], and rows are stored before they are divided by their sums.
#include "model/lattice/lane_pass.h"

#include <algorithm>
#include <array>

#include "model/core/denormals.h"
#include "model/lattice/scaled_pass.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/lattice/lane_pass.cc"
#include <hwy/foreach_target.h>

#include "model/lattice/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

size_t LaneCount() { return 1; }

std::optional<double> LanePassKernel(const LaneSteps& /*steps*/, std::span<const Lane> /*lanes*/,
                                     size_t /*longest*/, Buffer<float>& /*tables*/,
                                     float* /*unfactored*/) {
  return std::nullopt;
}

#else

using LaneTag = hn::CappedTag<float, LanePass::kMostLanes>;
using Vector = hn::Vec<LaneTag>;
constexpr LaneTag kD;
constexpr size_t kLanes = hn::MaxLanes(kD);

size_t LaneCount() { return kLanes; }

// Each block of four lanes comes from, or goes to, every fourth of `rows`.
template <class Tag>
HWY_INLINE hn::Vec<Tag> LoadFours(Tag d, const float* const* rows, size_t column) {
  if constexpr (hn::MaxLanes(d) == 4) {
    return hn::LoadU(d, *rows + column);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(d, LoadFours(half, rows + hn::MaxLanes(half), column),
                       LoadFours(half, rows, column));
  }
}

template <class Tag>
HWY_INLINE void StoreFours(Tag d, hn::Vec<Tag> fours, float* const* rows, size_t column) {
  if constexpr (hn::MaxLanes(d) == 4) {
    hn::StoreU(fours, d, *rows + column);
  } else {
    const hn::Half<Tag> half;
    StoreFours(half, hn::LowerHalf(half, fours), rows, column);
    StoreFours(half, hn::UpperHalf(half, fours), rows + hn::MaxLanes(half), column);
  }
}

template <class Tag>
HWY_INLINE auto SumOfFours(Tag d, hn::Vec<Tag> fours) {
  if constexpr (hn::MaxLanes(d) == 4) {
    return fours;
  } else {
    const hn::Half<Tag> half;
    return SumOfFours(half, hn::Add(hn::LowerHalf(half, fours), hn::UpperHalf(half, fours)));
  }
}

// Transposes each square of four lanes by the four vectors.
HWY_INLINE void TransposeFours(Vector* square) {
  for (int round = 0; round < 2; ++round) {
    const Vector first = square[0];
    const Vector second = square[1];
    square[0] = hn::InterleaveLower(kD, first, square[2]);
    square[1] = hn::InterleaveUpper(kD, first, square[2]);
    square[2] = hn::InterleaveLower(kD, second, square[3]);
    square[3] = hn::InterleaveUpper(kD, second, square[3]);
  }
}

// The sum of the lanes of each of four vectors.
HWY_INLINE auto SumEach(Vector* square) {
  TransposeFours(square);
  return SumOfFours(kD, hn::Add(hn::Add(square[0], square[1]), hn::Add(square[2], square[3])));
}

class Lanes {
 public:
  HWY_INLINE Lanes(const LaneSteps& steps, std::span<const Lane> lanes, size_t longest,
                   Buffer<float>& tables)
      : transitions_(steps.transitions),
        sparse_(steps.sparse),
        labels_(transitions_.labels()),
        padded_((labels_ + 3) / 4 * 4),
        stride_(transitions_.stride()),
        longest_(longest) {
    const size_t table = longest * padded_ * kLanes;
    behind_ = Scratch(tables, 2 * table + (2 * longest + padded_) * kLanes + stride_);
    ahead_ = behind_ + table;
    levels_ = ahead_ + table;
    sums_ = levels_ + longest * kLanes;
    after_ = sums_ + longest * kLanes;
    nowhere_ = after_ + padded_ * kLanes;
    // A spare lane repeats the first, with no weight.
    lanes_.fill({lanes[0].states, lanes[0].length, 0, lanes[0].marginals});
    std::copy(lanes.begin(), lanes.end(), lanes_.begin());
    used_ = lanes.size();
  }

  HWY_INLINE void Forward() {
    Vector scale = hn::Zero(kD);
    for (size_t position = 0; position < longest_; ++position) {
      const Vector level = LoadStates(position);
      float* factors = Row(ahead_, position);
      float* behind = Row(behind_, position);
      Vector sum = hn::Zero(kD);
      const auto absorb = [&](size_t label, Vector arriving) HWY_ATTR {
        const Vector mass = hn::Max(hn::Mul(arriving, At(factors, label)), hn::Set(kD, kFloor));
        Put(mass, behind, label);
        sum = hn::Add(sum, mass);
      };
      for (size_t label = 0; label < labels_; ++label)
        Put(ExpOfNonPositive(kD, hn::Sub(At(factors, label), level)), factors, label);
      for (size_t label = labels_; label < padded_; ++label) Put(hn::Zero(kD), factors, label);
      if (position == 0) {
        for (size_t label = 0; label < padded_; ++label) absorb(label, hn::Set(kD, 1));
      } else {
        Multiply(Row(behind_, position - 1), true, [&](size_t label, Vector product) HWY_ATTR {
          absorb(label, hn::Mul(product, scale));
        });
      }
      Put(level, levels_, position);
      Put(sum, sums_, position);
      scale = hn::Div(hn::Set(kD, 1), sum);
    }
  }

  // Returns whether the answers can be trusted. Leaves the tables such that behind[i - 1][p] ·
  // F[p][q] · ahead[i][q] is the weighted edge marginal, or 0 past a lane's end.
  HWY_INLINE bool Backward() {
    std::array<float, kLanes> lasts;
    std::array<float, kLanes> weights;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      lasts[lane] = static_cast<float>(lanes_[lane].length - 1);
      weights[lane] = lanes_[lane].weight;
    }
    const Vector one = hn::Set(kD, 1);
    Vector scale = hn::Zero(kD);
    for (size_t position = longest_; position-- > 0;) {
      const Vector here = hn::Set(kD, static_cast<float>(position));
      const auto goes_on = hn::Lt(here, hn::LoadU(kD, lasts.data()));
      float* ahead = Row(ahead_, position);
      float* behind = Row(behind_, position);
      Vector sum = hn::Zero(kD);
      Vector overlap = hn::Zero(kD);
      const auto absorb = [&](size_t label, Vector product) HWY_ATTR {
        const Vector after = hn::IfThenElse(goes_on, hn::Mul(product, scale), one);
        const Vector mass = hn::Max(hn::Mul(after, At(ahead, label)), hn::Set(kD, kFloor));
        Put(after, after_, label);
        Put(mass, ahead, label);
        sum = hn::Add(sum, mass);
        overlap = hn::MulAdd(At(behind, label), after, overlap);
      };
      if (position + 1 == longest_) {
        for (size_t label = 0; label < padded_; ++label) absorb(label, one);
      } else {
        Multiply(Row(ahead_, position + 1), false, absorb);
        // Left undivided, both sides of a step could be so small that their product is lost.
        float* next = Row(ahead_, position + 1);
        const Vector kept = hn::IfThenElseZero(goes_on, scale);
        for (size_t label = 0; label < padded_; ++label)
          Put(hn::Mul(At(next, label), kept), next, label);
      }
      const auto has_ended = hn::Gt(here, hn::LoadU(kD, lasts.data()));
      if (!hn::AllTrue(kD, hn::Or(has_ended, hn::Ge(overlap, hn::Set(kD, kLeastTrusted)))))
        return false;
      WriteMarginals(
          position, hn::IfThenZeroElse(has_ended, hn::Div(hn::LoadU(kD, weights.data()), overlap)));
      scale = hn::Div(one, sum);
    }
    return true;
  }

  HWY_INLINE void AddEdgeTotals(float* unfactored) const {
    // As many rows as leave their totals in registers.
    constexpr size_t kRows = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 3;
    size_t row = 0;
    for (; row + kRows <= labels_; row += kRows) AddEdgeRows<kRows>(row, unfactored);
    for (; row + 2 <= labels_; row += 2) AddEdgeRows<2>(row, unfactored);
    if (row < labels_) AddEdgeRows<1>(row, unfactored);
  }

  HWY_INLINE void AddListedEdgeTotals(float* unfactored) const {
    const SparseFactors::Product& product = sparse_->forward();
    const hn::FixedTag<float, 4> four;
    static_assert(SparseFactors::kTermsAtOnce == 4);
    for (size_t label = 0; label < labels_; ++label) {
      const SparseFactors::Term* terms = product.terms.data() + product.begins[label];
      for (size_t first = 0; first < product.counts[label]; first += 4) {
        Vector totals[4];
        for (Vector& total : totals) total = hn::Zero(kD);
        for (size_t position = 1; position < longest_; ++position) {
          const Vector next = At(Row(ahead_, position), label);
          for (size_t i = 0; i < 4; ++i)
            totals[i] =
                hn::MulAdd(At(Row(behind_, position - 1), terms[first + i].from), next, totals[i]);
        }
        std::array<float, 4> sums;
        hn::StoreU(SumEach(totals), four, sums.data());
        for (size_t i = 0; i < std::min<size_t>(4, product.counts[label] - first); ++i)
          unfactored[terms[first + i].from * stride_ + label] += sums[i];
      }
    }
  }

  HWY_INLINE double WeightedLogPartitions() const {
    double total = 0;
    for (size_t lane = 0; lane < used_; ++lane) {
      LogOfProduct partition;
      for (size_t position = 0; position < lanes_[lane].length; ++position) {
        partition.AddLog(levels_[position * kLanes + lane]);
        partition.Multiply(sums_[position * kLanes + lane]);
      }
      partition.AddLog(double{transitions_.shift()} * static_cast<double>(lanes_[lane].length - 1));
      total += lanes_[lane].weight * partition.Log();
    }
    return total;
  }

 private:
  HWY_INLINE float* Row(float* table, size_t position) const {
    return table + position * padded_ * kLanes;
  }
  static HWY_INLINE Vector At(const float* row, size_t index) {
    return hn::Load(kD, row + index * kLanes);
  }
  static HWY_INLINE void Put(Vector value, float* row, size_t index) {
    hn::Store(value, kD, row + index * kLanes);
  }

  // Puts the scores in the row of `ahead_`, and returns the largest. Past its end, a lane scores
  // what its last position does, which keeps it finite.
  HWY_INLINE Vector LoadStates(size_t position) {
    std::array<const float*, kLanes> rows;
    for (size_t lane = 0; lane < kLanes; ++lane)
      rows[lane] = lanes_[lane].states + std::min(position, lanes_[lane].length - 1) * stride_;
    float* scores = Row(ahead_, position);
    Vector most = hn::Set(kD, kLowestLevel);
    for (size_t label = 0; label < padded_; label += 4) {
      Vector square[4];
      for (size_t i = 0; i < 4; ++i) square[i] = LoadFours(kD, &rows[i], label);
      TransposeFours(square);
      for (size_t i = 0; i < 4; ++i) Put(square[i], scores, label + i);
      most = hn::Max(most, hn::Max(hn::Max(square[0], square[1]), hn::Max(square[2], square[3])));
    }
    return most;
  }

  HWY_INLINE void WriteMarginals(size_t position, Vector scale) {
    std::array<float*, kLanes> rows;
    for (size_t lane = 0; lane < kLanes; ++lane)
      rows[lane] = lane < used_ && position < lanes_[lane].length
                       ? lanes_[lane].marginals + position * stride_
                       : nowhere_;
    float* behind = Row(behind_, position);
    for (size_t label = 0; label < padded_; label += 4) {
      Vector square[4];
      for (size_t i = 0; i < 4; ++i) {
        const Vector scaled = hn::Mul(At(behind, label + i), scale);
        Put(scaled, behind, label + i);
        square[i] = hn::Mul(scaled, At(after_, label + i));
      }
      TransposeFours(square);
      for (size_t i = 0; i < 4; ++i) StoreFours(kD, square[i], &rows[i], label);
    }
  }

  template <class Emit>
  HWY_INLINE void MultiplySparse(const float* row, const SparseFactors::Product& product,
                                 const Emit& emit) const {
    constexpr size_t kChains = SparseFactors::kTermsAtOnce;
    const auto sum = [](const Vector* totals) HWY_ATTR {
      return hn::Add(hn::Add(totals[0], totals[1]), hn::Add(totals[2], totals[3]));
    };
    Vector shares[kChains];
    for (Vector& total : shares) total = hn::Zero(kD);
    for (size_t label = 0; label < padded_; label += kChains) {
      for (size_t i = 0; i < kChains; ++i)
        shares[i] =
            hn::MulAdd(At(row, label + i), hn::Set(kD, product.shares[label + i]), shares[i]);
    }
    const Vector shared = sum(shares);
    const SparseFactors::Term* term = product.terms.data();
    for (size_t label = 0; label < padded_; ++label) {
      Vector totals[kChains];
      for (Vector& total : totals) total = hn::Zero(kD);
      totals[0] = hn::Mul(shared, hn::Set(kD, product.common[label]));
      for (const auto* end = product.terms.data() + product.begins[label + 1]; term != end;
           term += kChains) {
        for (size_t i = 0; i < kChains; ++i)
          totals[i] = hn::MulAdd(At(row, term[i].from), hn::Set(kD, term[i].rest), totals[i]);
      }
      emit(label, sum(totals));
    }
  }

  // Calls emit(q, Σ row[p] · F[p][q]), or backwards emit(p, Σ F[p][q] · row[q]).
  template <class Emit>
  HWY_INLINE void Multiply(const float* row, bool forwards, const Emit& emit) const {
    if (sparse_ != nullptr)
      return MultiplySparse(row, forwards ? sparse_->forward() : sparse_->backward(), emit);
    const float* matrix = forwards ? transitions_.factors() : transitions_.factors_transposed();
    size_t column = 0;
    const auto blocks = [&](auto width) HWY_ATTR {
      for (; column + width <= padded_; column += width) {
        Vector totals[width];
        for (Vector& total : totals) total = hn::Zero(kD);
        const float* cells = matrix + column;
        for (size_t label = 0; label < labels_; ++label, cells += stride_) {
          const Vector value = At(row, label);
          for (size_t i = 0; i < width; ++i)
            totals[i] = hn::MulAdd(value, hn::Set(kD, cells[i]), totals[i]);
        }
#pragma GCC unroll 12
        for (size_t i = 0; i < width; ++i) emit(column + i, totals[i]);
      }
    };
    blocks(std::integral_constant<size_t, 12>());
    blocks(std::integral_constant<size_t, 8>());
    blocks(std::integral_constant<size_t, 4>());
  }

  template <size_t kRows>
  HWY_INLINE void AddEdgeRows(size_t first_row, float* unfactored) const {
    const hn::FixedTag<float, 4> four;
    for (size_t column = 0; column < padded_; column += 4) {
      Vector totals[kRows][4];
      for (auto& row : totals) {
        for (Vector& total : row) total = hn::Zero(kD);
      }
      for (size_t position = 1; position < longest_; ++position) {
        Vector before[kRows];
        for (size_t row = 0; row < kRows; ++row)
          before[row] = At(Row(behind_, position - 1), first_row + row);
        for (size_t i = 0; i < 4; ++i) {
          const Vector next = At(Row(ahead_, position), column + i);
          for (size_t row = 0; row < kRows; ++row)
            totals[row][i] = hn::MulAdd(before[row], next, totals[row][i]);
        }
      }
#pragma GCC unroll 4
      for (size_t row = 0; row < kRows; ++row) {
        float* out = unfactored + (first_row + row) * stride_ + column;
        hn::StoreU(hn::Add(hn::LoadU(four, out), SumEach(totals[row])), four, out);
      }
    }
  }

  const Transitions& transitions_;
  const SparseFactors* const sparse_;
  const size_t labels_;
  const size_t padded_;
  const size_t stride_;
  const size_t longest_;
  std::array<Lane, kLanes> lanes_;
  size_t used_;
  float* behind_;
  float* ahead_;   // Until the backward pass gets there, the states' factors.
  float* levels_;  // A vector a position, as is the next.
  float* sums_;
  float* after_;
  float* nowhere_;
};

HWY_FLATTEN std::optional<double> LanePassKernel(const LaneSteps& steps,
                                                 std::span<const Lane> lanes, size_t longest,
                                                 Buffer<float>& tables, float* unfactored) {
  Lanes pass(steps, lanes, longest, tables);
  pass.Forward();
  if (!pass.Backward()) return std::nullopt;
  steps.counts_all || steps.sparse == nullptr ? pass.AddEdgeTotals(unfactored)
                                              : pass.AddListedEdgeTotals(unfactored);
  return pass.WeightedLogPartitions();
}

#endif

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {

HWY_EXPORT(LaneCount);
HWY_EXPORT(LanePassKernel);

size_t LanePass::Width() { return HWY_DYNAMIC_DISPATCH(LaneCount)(); }

std::optional<double> LanePass::Run(const LaneSteps& steps, std::span<const Lane> lanes,
                                    float* unfactored) {
  size_t longest = 0;
  size_t positions = 0;
  for (const Lane& lane : lanes) {
    longest = std::max(longest, lane.length);
    positions += lane.length;
  }
  // One sequence alone takes dense steps, so with sparse ones even two are worth the lanes.
  if ((steps.sparse != nullptr ? 12 : 3) * positions < longest * Width()) return std::nullopt;
  const FlushDenormals flush;
  return HWY_DYNAMIC_DISPATCH(LanePassKernel)(steps, lanes, longest, tables_, unfactored);
}

}  // namespace chaintag
#endif
