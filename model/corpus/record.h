#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/core/sequence.h"
#include "model/corpus/character_spans.h"

namespace chaintag {

// CoNLL-U's `3-4 del`.
struct MultiwordRow {
  uint32_t first;
  uint32_t count;
  std::string_view form;
};

// What a file says of the raw text that a sequence's tokens came from.
struct TextClues {
  std::optional<std::string_view> text;
  std::vector<MultiwordRow> multiwords;
  std::vector<uint32_t> unspaced;  // The positions with no space before them, rising.
};

// A sequence as it was read, with what is needed to write its result in the same form. It holds
// views of the text that it was parsed from.
struct Record {
  Sequence sequence;
  bool is_sequence = false;  // Otherwise it is only blank lines and comments.
  absl::Status status;       // Not OK for a line that is bad while those after it may be fine.
  size_t line = 0;
  size_t comments = 0;
  size_t skipped = 0;           // Texts that were rejected, or never labelled.
  size_t empty_token_line = 0;  // The first row that is left out for having no token.
  size_t width = 0;             // Of its first row.
  bool starts_document = false;

  // For formats with a row a position.
  std::string_view source;
  std::vector<std::string_view> label_slots;  // The part of `source` that each label replaces.
  std::vector<size_t> row_lines;              // If they are wanted.

  // These two are read only with the labels.
  TextClues clues;
  std::optional<CharacterSpans> spans;  // The labels of raw text, in place of the sequence's own.

  // For JSON: the members to echo, such as the id, each followed by a comma.
  std::string echo;

  bool IsGoodSequence() const { return is_sequence && status.ok(); }
  size_t LineOf(size_t position) const { return row_lines.empty() ? line : row_lines[position]; }

  // Keeps the memory.
  void Clear() {
    sequence.Clear();
    is_sequence = false;
    status = absl::OkStatus();
    comments = skipped = empty_token_line = 0;
    starts_document = false;
    source = {};
    label_slots.clear();
    row_lines.clear();
    clues = {};
    spans.reset();
    echo.clear();
  }
};

// Overwrites `record` with a view of a sequence in memory, whose number stands for its line.
absl::Status MakeRecord(const Sequence& sequence, size_t number, Record& record);

}  // namespace chaintag
