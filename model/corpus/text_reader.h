#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <string>

#include "model/core/charset.h"
#include "model/corpus/byte_source.h"

namespace chaintag {

// A file as valid UTF-8 whose every line, the last too, ends in one line feed. For one thread.
class TextReader {
 public:
  // A byte-order mark overrides `encoding`. `advice` ends the error for text that does not decode.
  static absl::StatusOr<TextReader> Open(const std::string& path, const std::string& encoding,
                                         std::string_view advice);

  // For a large published list, in which a few words may be cut short: bytes that do not decode
  // become U+FFFD.
  void ReplaceFaults() { transcoder_->ReplaceFaults(); }

  // Calls `use` with whole lines, of at least so many bytes but for the last, and their first line.
  absl::Status ForEachPart(size_t bytes,
                           absl::FunctionRef<absl::Status(std::string_view, size_t)> use);

  absl::StatusOr<std::string> ReadAll();
  // Appends some more text, and returns false if there was none left.
  absl::StatusOr<bool> ReadMore(std::string& text);

  const std::string& name() const { return source_->name(); }
  bool had_byte_order_mark() const { return is_marked_; }
  // The line that the next text will be on.
  size_t line() const { return line_; }

 private:
  void UnifyLineEnds(std::string& text, size_t from);

  std::unique_ptr<ByteSource> source_;
  std::unique_ptr<Transcoder> transcoder_;
  std::string encoding_;
  std::string_view advice_;
  std::string_view unread_;
  size_t line_ = 1;
  bool is_marked_ = false;
  bool after_carriage_return_ = false;
  bool line_open_ = false;
  bool ended_ = false;
};

// All of a file, such as a template or a word list.
absl::StatusOr<std::string> ReadTextFile(const std::string& path,
                                         const std::string& encoding = "UTF-8");

}  // namespace chaintag
