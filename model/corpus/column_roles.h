// What the columns of a table are for, whether a file names them by number, header or key.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/core/status.h"

namespace chaintag {

enum class ColumnRole { kToken, kLabel, kSequence, kDocument, kText };

// `first`, `last` or a number. Those below 0 count from the end.
std::optional<int> ParseColumnNumber(std::string_view text);

// The column that a user names. Case does not matter, and a name comes before a number. A table
// with no header has empty names.
std::optional<size_t> FindColumn(std::string_view name, std::span<const std::string> header);
// The same for names with commas between them, or an error that lists the columns.
absl::StatusOr<std::vector<size_t>> FindColumns(std::string_view flag, std::string_view names,
                                                std::span<const std::string> header);

// The column with the likeliest of the names that people give to a role.
std::optional<size_t> UsualColumn(ColumnRole role, std::span<const std::string> header);

// Quoted, with commas between them, for a message.
std::string ListColumns(std::span<const std::string> header);

}  // namespace chaintag
