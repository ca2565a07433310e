#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <string>

#include "model/features/hash.h"

namespace chaintag {

// How often the training data gives each label to each text: what the step `labels` reads. It is
// stored as a list with a line for each text, followed by pairs of a label and its count, all with
// tabs between them. Immutable, so threads may share it.
class LabelCounts {
 public:
  explicit LabelCounts(std::string content);

  // Appends the usual labels of `text`, with bars between them.
  void AppendUsualLabels(std::string_view text, std::string& out) const;

  // Whether a line can begin with it.
  static bool CanHold(std::string_view text) {
    return text.find_first_of("\t\n") == std::string_view::npos;
  }
  // Visits the pairs of a line, given what follows its text.
  static void EachCount(std::string_view pairs,
                        absl::FunctionRef<void(std::string_view label, size_t count)> visit);

 private:
  std::string content_;
  absl::flat_hash_map<uint64_t, std::pair<uint32_t, uint32_t>> pairs_;  // Their start and size.
};

}  // namespace chaintag
