#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <string>

#include "model/corpus/syntax.h"
#include "model/corpus/text_reader.h"

namespace chaintag {

// Whole sequences of a file, which can be parsed apart from the rest.
struct Block {
  std::string text;  // With kSlack bytes after the last line.
  size_t first_line = 0;

  Cursor Start() const { return {{text.data(), text.size() - kSlack}, first_line}; }
};

// A data file of any format, read as a stream of blocks.
class DataFile {
 public:
  // Reads as far as the first sequence. "-" is standard input.
  static absl::StatusOr<DataFile> Open(const std::string& path, const DataOptions& options,
                                       Purpose purpose);

  const std::string& name() const { return reader_.name(); }
  Format format() const { return format_; }
  const Syntax& syntax() const { return *syntax_; }

  // Once it has all been read.
  bool EndsInBlankLine() const { return ends_in_blank_line_; }

  // Takes the next record off a block's cursor. Threads may call it at once.
  absl::Status Parse(Cursor& cursor, Record& record) const;

  // Goes through the file on `threads` threads, numbered from 0. Each calls `work` on a block and
  // then, in the order of the file and one at a time, `finish`, even if the work failed. The first
  // error in that order ends it.
  absl::Status ForEachBlock(size_t threads,
                            absl::FunctionRef<absl::Status(size_t, const Block&)> work,
                            absl::FunctionRef<absl::Status(size_t)> finish);

  // Parses on `threads` threads, and calls `use` for each sequence in order, one at a time. Any bad
  // record ends it. Returns the number of comments.
  absl::StatusOr<size_t> ForEachRecord(size_t threads,
                                       absl::FunctionRef<absl::Status(const Record&)> use);

 private:
  DataFile(TextReader reader, Format format, std::unique_ptr<Syntax> syntax, size_t memory)
      : reader_(std::move(reader)), format_(format), syntax_(std::move(syntax)), memory_(memory) {}

  absl::Status Settle();
  absl::StatusOr<bool> NextBlock(Block& block);
  absl::Status CheckSize(size_t bytes, size_t line) const;

  TextReader reader_;
  Format format_;
  std::unique_ptr<Syntax> syntax_;
  size_t memory_;
  Block first_block_;    // Read by Settle, and given out first.
  std::string pending_;  // The start of a sequence whose end has not been read.
  size_t pending_line_ = 1;
  bool ends_in_blank_line_ = true;
};

// From the extension, less .gz or .zst. An unknown one means columns.
Format FormatOfPath(std::string_view path);

inline bool HasLabelColumn(Format format) {
  return format == Format::kColumns || format == Format::kConllu;
}

}  // namespace chaintag
