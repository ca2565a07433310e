#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/core/status.h"

struct csv_parser;

namespace chaintag {

struct CsvDialect {
  char separator = ',';
  bool has_quotes = true;  // Otherwise a quotation mark is text like any other.

  // In quotes if any spreadsheet could split it.
  void AppendCell(std::string_view cell, std::string& out) const;
};

// Splits a stream of CSV into rows. An empty line is a row with no cells. For one thread.
class CsvRows {
 public:
  using Use = absl::FunctionRef<absl::Status(std::span<const std::string>)>;

  explicit CsvRows(CsvDialect dialect);
  CsvRows(const CsvRows&) = delete;
  ~CsvRows();

  // Calls `use` with each row that the text completes, until one fails.
  absl::Status Feed(std::string_view text, bool is_last, Use use);
  // Where the row at hand starts.
  size_t line() const { return line_; }

 private:
  const std::unique_ptr<csv_parser> parser_;
  std::vector<std::string> cells_;  // The first `count_` are the row's.
  size_t count_ = 0;
  size_t line_ = 1;
  const Use* use_ = nullptr;
  absl::Status status_;
};

}  // namespace chaintag
