#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <optional>
#include <string>

#include "model/dataset/examples.h"
#include "model/dataset/folds.h"
#include "model/features/attributes.h"

namespace chaintag {

// Counts the labels that the training data gives to each text of a macro, for LabelCounts.
class LabelTally {
 public:
  // `inherited` is an earlier model's list. It and the examples must outlive this.
  static absl::StatusOr<LabelTally> Create(const Macro& macro, const FeatureSpec& spec,
                                           Tokenizer tokenizer, std::string_view inherited);

  void Add(const Examples& examples, size_t index, size_t fold, std::span<const Column> columns);

  // Call after the last Add.
  void Seal();

  // The list, without the counts of one fold or with all. It leaves out new texts that are counted
  // fewer than `min_count` times.
  std::string Text(std::optional<size_t> hidden_fold, size_t min_count) const;

 private:
  struct Count {
    std::string_view label;
    size_t inherited = 0;
    std::array<uint32_t, kFolds> by_fold = {};
  };
  struct Line {
    std::string_view text;
    std::vector<Count> counts = {};
  };

  uint32_t NumberOf(std::string_view text);
  Count& CountOf(uint32_t text, std::string_view label);

  Attributes attributes_;
  size_t attribute_ = 0;
  Arena storage_;
  std::vector<Line> lines_;
  absl::flat_hash_map<uint64_t, uint32_t> by_text_;
  absl::flat_hash_map<uint64_t, uint32_t> by_cell_;  // Saves taking the steps again.
};

}  // namespace chaintag
