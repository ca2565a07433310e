#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace chaintag {

struct SplitCells {
  const char* next;  // Where the next line starts. Null if `cells` was too short.
  uint32_t cells = 0;
  bool has_space = false;  // Or a control character, in some cell.
};

// Splits a line at runs of tabs, and perhaps of spaces. It ends in a line feed, and kSlack bytes
// after that may be read. The cells go to the start of `cells`, with room left for one more.
SplitCells SplitLine(const char* text, bool at_spaces, std::span<std::string_view> cells);

}  // namespace chaintag
