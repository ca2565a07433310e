#pragma once

#include "model/core/status.h"

namespace chaintag {

// Writes a whole file atomically, or to standard output if `path` is empty.
absl::Status WriteOutput(const std::string& path, std::string_view bytes);
// Fails if the path holds some other file, as when the model's name was left out before the data's.
absl::Status CheckReplaceable(const std::string& model);

}  // namespace chaintag
