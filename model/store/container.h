// The outer layer of a .ctag file: a checked header and named sections. docs/model-file.md has the
// layout.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/core/buffer.h"
#include "model/core/file.h"

namespace chaintag {

inline constexpr uint64_t kNewestFormatVersion = 2;

// The other tool whose model starts with these bytes, or nothing.
enum class ForeignFormat { kCrfsuite, kCrfppBinary, kCrfppText, kWapiti, kJson };
std::optional<ForeignFormat> RecognizeForeign(std::string_view start);
std::string_view Describe(ForeignFormat format);

// Whether a file that starts with these bytes is meant to be a .ctag file.
bool StartsAsContainer(std::string_view start);

// The sections of a file, which lie in one block of this process's memory.
struct Container {
  std::map<std::string, Array<char>, std::less<>> sections;
  uint64_t checksum = 0;
};

// Checks the length, then the checksum, then the table of sections.
absl::StatusOr<Container> ReadContainer(const std::string& path);
absl::StatusOr<Container> OpenContainer(const Array<char>& bytes);

using Section = std::pair<std::string, std::string_view>;
absl::Status WriteContainer(std::span<const Section> sections, uint64_t version, AtomicFile& file);

}  // namespace chaintag
