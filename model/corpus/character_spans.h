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
  size_t overlapped = 0;      // How many were left out for longer ones.
  bool are_elements = false;  // They came from XML.
};

struct Placing {
  static constexpr int kSurelyCodePoints = -1'000'000;

  int file_evidence = 0;       // The sum over the first texts of their file.
  bool keeps_longest = false;  // Otherwise spans that overlap are an error.
  bool in_bytes = false;
};

// Offsets count code points or, from a tool that runs in a browser, UTF-16 units. The two differ
// only after an emoji or the like. Spans that quote their text are counted in whichever way finds
// it. The others count code points unless their evidence and the file's clearly say otherwise.
absl::StatusOr<CharacterSpans> PlaceSpans(std::string_view text, std::vector<WrittenSpan> written,
                                          Placing placing);

}  // namespace chaintag
