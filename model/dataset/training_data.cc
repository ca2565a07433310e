#include "model/dataset/training_data.h"

namespace chaintag {

Split Split::OffFold(const TrainingData& data, size_t fold, size_t folds) {
  Split split;
  for (size_t index = 0; index < data.training_count; ++index) {
    (data.folds.Of(index, folds) == fold ? split.held_out : split.training).push_back(index);
  }
  return split;
}

Split Split::WithDev(const TrainingData& data) {
  Split split;
  for (size_t index = 0; index < data.examples.size(); ++index)
    (index < data.training_count ? split.training : split.held_out).push_back(index);
  return split;
}

}  // namespace chaintag
