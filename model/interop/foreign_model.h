// What the importers read, before it becomes a Model. They trust no size or offset in a file.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "model/store/model.h"

namespace chaintag {

struct ForeignFeature {
  std::string name;
  std::vector<std::pair<uint32_t, float>> weights;  // By outcome, as in FeatureTable.
};

struct ForeignModel {
  std::vector<std::string> labels;
  std::vector<ForeignFeature> states;
  std::vector<ForeignFeature> edges;
  // The rest: the input, the template, and whatever else the format has.
  Model model;
  // Those of `model.splitting`, each with its place there.
  std::vector<std::pair<std::shared_ptr<const Model> Splitting::*, std::unique_ptr<ForeignModel>>>
      splitting_models;
  // Its template converts each cell to the model's own encoding, so the names stay as they are.
  bool encodes_input = false;
};

absl::StatusOr<ForeignModel> ReadCrfsuite(std::string_view bytes);
absl::StatusOr<ForeignModel> ReadCrfppBinary(std::string_view bytes);
absl::StatusOr<ForeignModel> ReadCrfppText(std::string_view bytes);
absl::StatusOr<ForeignModel> ReadWapiti(std::string_view bytes, std::string_view encoding);
absl::StatusOr<ForeignModel> ReadJsonWeights(std::string_view bytes);

absl::Status CheckLabelCount(size_t labels);
// Appends the weight unless it is 0.
absl::Status AddWeight(uint32_t outcome, double weight, ForeignFeature& feature);

// `size` bytes at `offset`, or an error that names `what` should be there.
absl::StatusOr<std::string_view> BytesAt(std::string_view bytes, size_t offset, size_t size,
                                         std::string_view what);

// The value at an offset that is known to be in range.
template <class T>
T ValueAt(std::string_view bytes, size_t offset) {
  T value{};
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

// The lines of a model that is text.
class LineReader {
 public:
  explicit LineReader(std::string_view text) : rest_(text) {}

  std::string_view& rest() { return rest_; }
  // Without its line end, which it must have, or the file was cut.
  absl::StatusOr<std::string_view> Next(std::string_view what);
  // An error on the line last read.
  absl::Status Expected(std::string_view what) const;

 private:
  std::string_view rest_;
  std::string_view last_;
  size_t line_ = 0;
};

}  // namespace chaintag
