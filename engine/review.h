// `eval`, `audit` and `suggest`. Each takes its command's flags and examples in memory, and gives
// JSON.
#pragma once

#include "engine/local_model.h"

namespace chaintag::engine {

std::string EvaluateFromPython(const LocalModel& model, const LocalModel* other,
                               std::vector<std::string> flags, nb::handle examples, nb::handle log);
std::string AuditFromPython(std::vector<std::string> flags, nb::handle examples, nb::handle log);
std::string SuggestFromPython(const LocalModel& model, std::vector<std::string> flags,
                              nb::handle examples, nb::handle log);

}  // namespace chaintag::engine
