#pragma once

#include "model/corpus/column_survey.h"

namespace chaintag {

inline constexpr std::string_view kOtherFormats =
    "For running text, use --format text or --format segmented; for a column of CSV, --text-column";

// The roles of a column file's columns.
struct ColumnLayout {
  size_t width = 0;
  std::vector<size_t> inputs;  // The tokens come first.
  std::optional<size_t> label;
  bool skips_numbers = false;  // The first column counts the rows, and is no input.
  // A row may be of any width that holds the inputs, and a label after them.
  bool is_ragged = false;

  // From the flags, what a model remembers, or the first rows. It refuses a file that is plainly
  // not what the model expects.
  static absl::StatusOr<ColumnLayout> Find(Rows rows, const DataOptions& options,
                                           const Purpose& purpose);
};

// Whether nothing but the file itself says which columns are input.
bool FindsOwnInputs(const DataOptions& options, const Purpose& purpose);

}  // namespace chaintag
