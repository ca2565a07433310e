// With many labels and an L1 penalty, most transitions score 0, or are forbidden by a scheme. Then
//
//   F[p][q] = closes[p] · opens[q] · exp(-shift) + rest[p][q]
//
// where `closes` and `opens` are 0 or 1, and `rest` is 0 at all but a few pairs. So a product with
// F costs what those pairs cost. Nothing is left out, and only the rounding differs.
#pragma once

#include <optional>

#include "model/lattice/lattice.h"

namespace chaintag {

class SparseFactors {
 public:
  // Lists are padded to a multiple of this many terms.
  static constexpr size_t kTermsAtOnce = 4;

  struct Term {
    uint32_t from;
    float rest;
  };
  // The product in one direction: out[i] = common[i] · Σ in[j] · shares[j], plus its terms.
  struct Product {
    // For one sequence. Both have a whole stride.
    void Apply(const float* in, float* out) const;

    std::vector<float> shares;
    std::vector<float> common;
    Buffer<Term> terms;
    std::vector<uint32_t> begins;  // For each label, and the end.
    std::vector<uint32_t> counts;  // Without the padding.
  };

  // `moving` has the rising offsets of the transitions that may yet change. Returns nothing if the
  // dense product would be as fast, in a LanePass or else for one sequence.
  static std::optional<SparseFactors> Create(const Transitions& transitions,
                                             std::span<const uint32_t> moving,
                                             bool for_lanes = true);
  // Takes the present values. Returns false if a factor is so far below the common one that the
  // difference would lose too many digits.
  bool Refresh(const Transitions& transitions);

  // Its terms include every moving transition.
  const Product& forward() const { return forward_; }
  const Product& backward() const { return backward_; }

 private:
  Product forward_;
  Product backward_;
  float least_share_ = 0;
};

}  // namespace chaintag
