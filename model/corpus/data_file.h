#pragma once

#include <absl/functional/function_ref.h>

#include <deque>
#include <memory>
#include <string>

#include "model/corpus/format_choice.h"
#include "model/corpus/syntax.h"
#include "model/corpus/text_reader.h"

namespace chaintag {

// Whole sequences of a file, which can be parsed apart from the rest.
struct Block {
  std::string text;  // With kSlack bytes after the last line.
  size_t first_line = 0;
  std::vector<Record> fed = {};  // In place of the text, from a syntax that is fed.

  Cursor Start() { return {{text.data(), text.size() - kSlack}, first_line, fed}; }
};

// A data file of any format, read as a stream of blocks.
class DataFile {
 public:
  // Reads as far as the first sequence. "-" is standard input.
  static absl::StatusOr<DataFile> Open(const std::string& path, const DataOptions& options,
                                       const Purpose& purpose);

  const std::string& name() const { return reader_.name(); }
  Format format() const { return format_; }
  const Syntax& syntax() const { return *syntax_; }

  // "csv, with tokens in Word and labels in Tag".
  std::string Describe() const;
  // Whether a spreadsheet would take its text for another encoding, with no mark.
  bool NeedsByteOrderMark() const { return needs_mark_; }

  // Once it has all been read.
  bool EndsInBlankLine() const { return ends_in_blank_line_; }

  // Takes the next record off a block's cursor. Threads may call it at once.
  absl::Status Parse(Cursor& cursor, Record& record) const;

  // Goes through the file on `threads` threads, numbered from 0. Each calls `work` on a block and
  // then, in the order of the file and one at a time, `finish`, even if the work failed. The first
  // error in that order ends it.
  absl::Status ForEachBlock(size_t threads, absl::FunctionRef<absl::Status(size_t, Block&)> work,
                            absl::FunctionRef<absl::Status(size_t)> finish);

  struct LeftOut {
    size_t comments = 0;
    size_t texts = 0;
  };
  // Parses on `threads` threads, and calls `use` for each sequence in order, one at a time. Any bad
  // record ends it.
  absl::StatusOr<LeftOut> ForEachRecord(size_t threads,
                                        absl::FunctionRef<absl::Status(const Record&)> use);

 private:
  DataFile(TextReader reader, const Purpose& purpose)
      : reader_(std::move(reader)), purpose_(purpose) {}

  absl::Status ChooseSyntax(const std::string& path, const DataOptions& options);
  absl::Status Settle();
  // Whole sequences, unless the syntax is fed.
  absl::StatusOr<bool> NextText(Block& block);
  absl::StatusOr<bool> NextBlock(Block& block);
  absl::Status CheckSize(size_t bytes, size_t line) const;
  absl::Status NameLabels(Sequence& sequence) const;

  TextReader reader_;
  Purpose purpose_;
  Format format_ = Format::kColumns;
  std::unique_ptr<Syntax> syntax_;
  std::vector<std::string> label_names_;
  std::deque<Block> sampled_;  // Read by Settle, and given out first.
  std::string pending_;        // The start of a sequence whose end has not been read.
  size_t pending_line_ = 1;
  bool ends_in_blank_line_ = true;
  bool needs_mark_ = false;
  // What has been fed since the last record.
  size_t unfinished_bytes_ = 0;
  size_t unfinished_line_ = 1;
  bool has_fed_all_ = false;
};

}  // namespace chaintag
