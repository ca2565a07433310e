#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/core/arena.h"
#include "model/core/ragged.h"
#include "model/core/status.h"

namespace chaintag {

// One cell a position. Column 0 holds the tokens.
using Column = std::vector<std::string_view>;

struct NamedFeature {
  std::string_view name;
  float value = 1;
};

// A span of raw text, as it was written.
struct WrittenSpan {
  uint64_t start;
  uint64_t end;
  std::string_view type;
  std::string_view quote = {};  // What it covers, if that was written too.
};

// One input to label. A part that is empty was not given; the others have one entry a position.
// Strings are views: of the caller's text, which must outlive their use, or of `storage`.
struct Sequence {
  std::optional<std::string_view> text;  // Raw UTF-8, in place of `columns`.
  std::vector<Column> columns;
  Ragged<NamedFeature> features;
  std::vector<float> vectors;  // `dimension` numbers a position.
  size_t dimension = 0;

  // The known labelling. In training, a position may list several labels (it has one of them) or
  // none (its label is unknown).
  Ragged<std::string_view> labels;
  Ragged<std::string_view> allowed;  // An empty list allows every label.
  double weight = 1;                 // In training.

  Arena storage;
  // In training, in place of `labels`: the spans of `text`, in code points.
  std::optional<std::vector<WrittenSpan>> spans = {};
  // Added to the model's own: a number for each of its labels in order, at one position after
  // another.
  std::vector<float> scores = {};
  size_t score_width = 0;  // How many a position has, if that is known.

  // Empties every part and keeps its memory. The columns stay, with no cells.
  void Clear();

  // A copy whose strings are still views of this one's.
  Sequence View() const;
  // A copy that owns all of its strings.
  Sequence Clone() const;

  // The number of columns that were given.
  size_t Width() const;

  // The number of positions, once the parts are found to agree on it and to hold usable numbers.
  // `tokens` is the number that `text` splits into.
  absl::StatusOr<size_t> CheckedLength(size_t tokens = 0) const;
};

}  // namespace chaintag
