// What this process may use, within the limits of its container, service or batch job.
#pragma once

#include <cstddef>
#include <string>

namespace chaintag {

// `root` is where /proc and /sys are found.
size_t AvailableCores(const std::string& root = "");
// In bytes.
size_t TotalMemory(const std::string& root = "");
size_t ResidentMemory();

}  // namespace chaintag
