// Labels as annotation tools give them: spans of a raw text.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "model/core/sequence.h"

namespace chaintag {

struct CharacterSpan {
  uint32_t byte_start;
  uint32_t byte_end;
  std::string_view type;
};

struct CharacterSpans {
  std::vector<CharacterSpan> spans;  // In order, apart, and with no white space at their ends.
  size_t trimmed = 0;                // How many had some.
  bool in_utf16 = false;
  // Above 0 if they look more like words as UTF-16 units, and below 0 if they do as code points.
  int evidence = 0;
};

// Offsets count code points or, from a tool that runs in a browser, UTF-16 units. The two differ
// only after an emoji or the like. They count code points unless their evidence and
// `file_evidence`, the sum over the first texts of their file, clearly say otherwise.
absl::StatusOr<CharacterSpans> PlaceSpans(std::string_view text, std::vector<WrittenSpan> written,
                                          int file_evidence);

}  // namespace chaintag
