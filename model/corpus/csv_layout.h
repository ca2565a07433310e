#pragma once

#include "model/corpus/csv_rows.h"
#include "model/corpus/syntax.h"

namespace chaintag {

// How a CSV file is written, and the roles of its columns.
struct CsvLayout {
  CsvDialect dialect;
  size_t header_line = 0;           // 0 if it has none. Any lines above it are a title.
  std::vector<std::string> header;  // A name for each column, which may be empty.

  // With `text`, each row is a sequence. Otherwise each is a position.
  std::optional<size_t> text;
  std::vector<size_t> inputs;
  std::optional<size_t> label;
  std::optional<size_t> sequence;  // Without it, an empty row ends a sequence.
  std::optional<size_t> document;  // In each, the ids of sequences may start again.

  // From the flags, what a model remembers, and the file's first lines.
  static absl::StatusOr<CsvLayout> Find(std::string_view start, const DataOptions& options,
                                        const Purpose& purpose);
  // For a message.
  std::string NameOf(size_t column) const;
};

// Whether the text starts with a row that names its columns of tokens and of labels.
bool HasCsvHeader(const DataSource& source);

inline bool IsEmptyRow(std::span<const std::string> cells) {
  return std::ranges::all_of(cells, [](const std::string& cell) { return Trim(cell).empty(); });
}

}  // namespace chaintag
