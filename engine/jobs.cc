#include "engine/jobs.h"

#include "engine/sequences.h"

namespace chaintag::engine {

void Parse(CLI::App& app, std::vector<std::string> flags) {
  app.set_help_flag();
  std::ranges::reverse(flags);
  try {
    app.parse(flags);
  } catch (const CLI::ParseError& error) {
    Raise(Invalid("{}", error.what()));
  }
}

std::vector<Sequence> ReadExamples(nb::handle examples, std::string_view name) {
  std::vector<Sequence> sequences;
  SequenceReader reader;
  const auto fail = [&](std::string_view message) {
    Raise(At(name, sequences.size(), Invalid("{}", message)));
  };
  for (const nb::handle example : examples) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    Sequence& sequence = sequences.emplace_back();
    try {
      reader.Read(example[0], sequence);
      if (const nb::object labels = example[1]; !labels.is_none())
        SequenceReader::ReadTrainingLabels(labels, sequence);
      sequence.weight = nb::cast<double>(example[2]);
    } catch (const nb::builtin_exception& error) {
      fail(error.what());
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_TypeError) && !error.matches(PyExc_ValueError)) throw;
      fail(nb::str(error.value()).c_str());
    }
  }
  return sequences;
}

}  // namespace chaintag::engine
