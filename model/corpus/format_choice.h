// Which format a file is read as.
#pragma once

#include "model/corpus/syntax.h"

namespace chaintag {

// From the extension, less .gz or .zst. Nothing if it names none.
std::optional<Format> FormatOfPath(std::string_view path);

// Whether ChooseFormat has enough of a file's start. It asks for no more than the first sequence,
// so that a pipe gets its answer.
bool ShowsFormat(std::string_view start, std::string_view path, const DataOptions& options);

// The one that the user names, or else that the content plainly has, or else the extension's.
Format ChooseFormat(const DataSource& source);

// Refuses a flag that the format would ignore.
absl::Status CheckFlagsSuit(Format format, const DataOptions& options);

// brat keeps a text and its spans in two files, whose names differ in their extension.
std::string BratPath(const std::string& either, std::string_view extension);

}  // namespace chaintag
