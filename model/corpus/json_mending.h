// JSON allows two things that the parser does not: whole numbers of any size, and half of a
// surrogate pair. They should not cost a whole request, nor a line that only carries them along.
#pragma once

#include <string>
#include <string_view>

#include "model/core/status.h"

namespace chaintag {

// Writes each of them as a string, or part of one, behind a noncharacter.
std::string MendJson(std::string_view json);
// The inverse, for a value of the mended text.
std::string UnmendJson(std::string json);
// For a value that must be used, an error that names the first of them.
absl::Status CheckNotMended(std::string_view json);

}  // namespace chaintag
