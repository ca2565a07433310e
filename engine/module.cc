// chaintag_engine._native. Its stubs are in chaintag_engine/_native.pyi.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "engine/local_model.h"
#include "engine/review.h"
#include "engine/training.h"
#include "model/commands/outputs.h"

namespace chaintag::engine {
namespace {

nb::object Wrap(std::shared_ptr<const CompiledModel> model) {
  return nb::cast(new LocalModel(std::move(model)), nb::rv_policy::take_ownership);
}

void Save(const LocalModel& self, const std::string& path) {
  Raise(WithoutGil([&] {
    CHAINTAG_TRY(CheckReplaceable(path));
    return self.model().Save(path);
  }));
}

nb::list FeaturesOf(nb::handle positions) {
  Sequence sequence;
  SequenceReader().ReadFeatures(positions, sequence);
  nb::list all;
  for (size_t position = 0; position < sequence.features.size(); ++position) {
    nb::list own;
    for (const auto& [name, value] : sequence.features[position])
      own.append(nb::make_tuple(StrOf(name), value));
    all.append(own);
  }
  return all;
}

void Define(nb::module_& module) {
  // A model may well be alive when Python exits.
  nb::set_leak_warnings(false);
  nb::class_<LocalModel>(module, "Model")
      .def_prop_ro("labels",
                   [](const LocalModel& self) { return self.model().info().labels.names(); })
      .def_prop_ro("expects",
                   [](const LocalModel& self) { return self.model().info().input.Describe(); })
      .def("save", Save)
      .def("tag", &LocalModel::Tag)
      .def("state_weights", &LocalModel::StateWeights)
      .def("transition_weights", &LocalModel::TransitionWeights);
  module.def("load", [](const std::string& path, std::vector<std::string> flags, nb::handle log) {
    return Wrap(LoadOrImport(path, std::move(flags), log));
  });
  module.def("train", [](std::vector<std::string> flags, nb::handle examples, nb::handle dev,
                         nb::handle log, nb::handle progress) {
    auto [model, report] = TrainFromPython(std::move(flags), examples, dev, log, progress);
    return nb::make_tuple(Wrap(std::move(model)), report);
  });
  module.def("evaluate", EvaluateFromPython, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg());
  module.def("audit", AuditFromPython);
  module.def("suggest", SuggestFromPython);
  module.def("read_features", FeaturesOf);
}

}  // namespace
}  // namespace chaintag::engine

NB_MODULE(_native, module) { chaintag::engine::Define(module); }
