// Some features come from the training data's own labels. A model that always found an example's
// own labels in them would trust them blindly, so each tenth of the data is shown only what the
// other tenths hold.
#pragma once

#include <span>
#include <vector>

#include "model/core/sequence.h"

namespace chaintag {

inline constexpr size_t kFolds = 10;

struct Folds {
  // For each sequence. Adjacent ones, which often share a document and its names, stay together,
  // and so do copies and near copies.
  std::vector<size_t> of;
  // The sequences to learn from: those that have weight and do not repeat an earlier one.
  std::vector<size_t> originals;
};

Folds AssignFolds(std::span<const Sequence> sequences);

}  // namespace chaintag
