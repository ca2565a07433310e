#pragma once

#include "model/core/options.h"
#include "model/corpus/json_values.h"

namespace chaintag {

// A request's. An unknown one is an error.
absl::Status ReadJsonOptions(JsonValue json, Options& options);

}  // namespace chaintag
