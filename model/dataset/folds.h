// The one way in which training data is divided: to hold some out, to cross-validate, and for
// lists.
//
// Lists come from the training data's own labels. A model that always found an example's own labels
// in them would trust them blindly, so each tenth of the data is shown only what the others hold.
#pragma once

#include <span>
#include <vector>

#include "model/dataset/examples.h"

namespace chaintag {

inline constexpr size_t kFolds = 10;

// Adjacent examples, which often share a document and its names, stay in one fold. So does a
// family: an example with its copies and near copies.
struct Folds {
  // Near copies are found only if `sequences` has the examples' columns.
  static Folds Assign(const Examples& examples, std::span<const Sequence> sequences);

  size_t Of(size_t example, size_t folds = kFolds) const {
    return families[example] * folds / family_count;
  }

  std::vector<uint32_t> families;  // For each example, numbered as they appear.
  size_t family_count = 0;
  // The examples to learn lists from: those that have weight and do not repeat an earlier one.
  std::vector<size_t> originals;
};

}  // namespace chaintag
