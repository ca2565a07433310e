// Something to try a model on.
#pragma once

#include "model/tagger/compiled_model.h"

namespace chaintag {

// In the JSON form: the one that training was given, or else one pieced together from the strongest
// features of a few labels, which is no sequence of its data.
std::string ExampleFor(const CompiledModel& compiled);

// The JSON form of what a user gave, which is that or raw text.
absl::StatusOr<std::string> CheckedExample(const std::string& given, const InputSpec& input);

}  // namespace chaintag
