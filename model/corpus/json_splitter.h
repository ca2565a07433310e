#pragma once

#include <absl/functional/function_ref.h>

#include <string>

#include "model/core/status.h"

namespace chaintag {

// Finds the sequences in a stream of JSON that is not one to a line, so that a file of any size can
// be parsed a piece at a time. They are the entries of a list at the top, or objects at the top, or
// the entries of the lists under some key.
class JsonSplitter {
 public:
  // It tells which from the start of the text.
  explicit JsonSplitter(std::string_view start);

  // Calls use(json, line) with each one that the text completes.
  absl::Status Feed(std::string_view text, bool is_last,
                    absl::FunctionRef<void(std::string_view, size_t)> use);
  size_t line() const { return line_; }

 private:
  void Open(char bracket);

  std::string_view key_;  // Empty if they are at the top.
  size_t line_ = 1;
  size_t depth_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
  std::string last_string_;  // Its start, outside a sequence.
  size_t list_depth_ = 0;    // Of the list of sequences that it is in, or 0.

  std::string sequence_;  // So far. Empty between them.
  size_t sequence_depth_ = 0;
  size_t sequence_line_ = 0;
};

}  // namespace chaintag
