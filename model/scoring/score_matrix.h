#pragma once

#include <algorithm>

#include "model/core/buffer.h"
#include "model/scoring/rows.h"

namespace chaintag {

// A number for each place of a batch and each label: state scores, or derivatives by them. There is
// spare room on either side, so that a row can be added at any place without a check.
class ScoreMatrix {
 public:
  // `widest` is the most places that a row covers.
  ScoreMatrix(size_t stride, size_t widest) : stride_(stride), spare_(widest + kStrandSlack) {}

  // Each place gets a copy of `each`. What the spare room holds is of no use.
  void Fill(size_t places, std::span<const float> each) {
    if (values_.size() < SizeFor(places)) Fill(places, 0);
    FillRows(each.data(), stride_, places, At(0));
  }
  // The spare room too.
  void Fill(size_t places, float value) {
    std::fill_n(Scratch(values_, SizeFor(places)), SizeFor(places), value);
  }

  size_t stride() const { return stride_; }
  float* At(size_t place) { return &values_[(spare_ + place) * stride_]; }
  const float* At(size_t place) const { return &values_[(spare_ + place) * stride_]; }

 private:
  size_t SizeFor(size_t places) const { return (places + 2 * spare_) * stride_; }

  size_t stride_;
  size_t spare_;
  Buffer<float> values_;
};

}  // namespace chaintag
