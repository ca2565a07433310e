// Makes models. `flags` are those of the commands, and log(is_warning, message) takes their log.
#pragma once

#include "engine/python.h"
#include "model/tagger/compiled_model.h"

namespace chaintag::engine {

// A .ctag file, or what `chaintag import` takes.
std::shared_ptr<const CompiledModel> LoadOrImport(const std::string& path,
                                                  std::vector<std::string> flags, nb::handle log);

// An example is a chaintag.Input, its labels or None, and its weight. Calls progress(stage,
// iteration, objective, text), and gives the model and the report.
std::pair<std::shared_ptr<const CompiledModel>, std::string> TrainFromPython(
    std::vector<std::string> flags, nb::handle examples, nb::handle dev, nb::handle log,
    nb::handle progress);

}  // namespace chaintag::engine
