#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/core/sequence.h"

namespace chaintag {

// A sequence as it was read, with what is needed to write its result in the same form. It holds
// views of the text that it was parsed from.
struct Record {
  Sequence sequence;
  bool is_sequence = false;  // Otherwise it is only blank lines and comments.
  absl::Status status;       // Not OK for a line that is bad while those after it may be fine.
  size_t line = 0;
  size_t comments = 0;

  // For formats with a row a position.
  std::string_view source;
  std::vector<std::string_view> label_slots;  // The part of `source` that each label replaces.
  std::vector<size_t> row_lines;              // In training.

  // For JSON: the members to echo, such as the id, each followed by a comma.
  std::string echo;

  bool IsGoodSequence() const { return is_sequence && status.ok(); }
  size_t LineOf(size_t position) const { return row_lines.empty() ? line : row_lines[position]; }

  // Keeps the memory.
  void Clear() {
    sequence.Clear();
    is_sequence = false;
    status = absl::OkStatus();
    comments = 0;
    source = {};
    label_slots.clear();
    row_lines.clear();
    echo.clear();
  }
};

}  // namespace chaintag
