#include "model/interop/foreign_model.h"

#include <cmath>

#include "model/core/limits.h"
#include "model/core/text.h"

namespace chaintag {

absl::Status CheckLabelCount(size_t labels) {
  if (labels == 0) return Invalid("it has no labels");
  return labels <= kMaxLabels
             ? absl::OkStatus()
             : TooLarge("it has {} labels, past the limit of {}", labels, kMaxLabels);
}

absl::Status AddWeight(uint32_t outcome, double weight, ForeignFeature& feature) {
  if (!(std::abs(weight) <= kMaxWeight))
    return Invalid("a weight of {} is {}, not a number within ±{:g}", Quoted(feature.name), weight,
                   kMaxWeight);
  if (weight != 0) feature.weights.emplace_back(outcome, static_cast<float>(weight));
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> BytesAt(std::string_view bytes, size_t offset, size_t size,
                                         std::string_view what) {
  if (offset <= bytes.size() && size <= bytes.size() - offset) return bytes.substr(offset, size);
  return Invalid(
      "it is cut short or damaged: {} should take {} from byte {}, but there are only {}", what,
      Counted(size, "byte"), offset, bytes.size());
}

absl::StatusOr<std::string_view> LineReader::Next(std::string_view what) {
  ++line_;
  if (!rest_.contains('\n'))
    return Invalid("it is cut short on line {}, which should hold {}", line_, what);
  last_ = TakeUntil(rest_, '\n');
  if (last_.ends_with('\r')) last_.remove_suffix(1);
  return last_;
}

absl::Status LineReader::Expected(std::string_view what) const {
  return Invalid("line {} should hold {}, but has {}", line_, what, Quoted(last_));
}

}  // namespace chaintag
