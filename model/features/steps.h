// The steps that a macro can apply to a cell.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/features/template.h"

namespace chaintag {

// Returns part of its input, a constant, or what it wrote to the scratch string, which starts
// empty. Threads may share one.
using TextFunction = std::function<std::string_view(std::string_view text, std::string& scratch)>;

// Compiles a step that needs nothing but the cell's own text.
absl::StatusOr<TextFunction> CompileTextStep(const Step& step);

// Whether the step's argument names a word list.
bool ReadsList(const Step& step);

// Whether its text is short, however long that before it.
bool GivesShortText(const Step& step);

}  // namespace chaintag
