#pragma once

#include <span>
#include <string>

#include "model/core/status.h"

namespace chaintag {

// A signal runs no destructor, so an unfinished output would stay behind.
void RemoveOnInterrupt(const std::string& path);

// Refuses to write `output` if it is one of `inputs`.
absl::Status CheckNotAnInput(const std::string& output, std::span<const std::string> inputs);

}  // namespace chaintag
