#include "engine/training.h"

#include "engine/sequences.h"
#include "model/commands/model_flags.h"
#include "model/store/model_file.h"

namespace chaintag::engine {
namespace {

void Parse(CLI::App& app, std::vector<std::string> flags) {
  app.set_help_flag();
  std::ranges::reverse(flags);
  try {
    app.parse(flags);
  } catch (const CLI::ParseError& error) {
    Raise(Invalid("{}", error.what()));
  }
}

// Calls Python from a job that has let the GIL go. What Python raises ends the job.
class Callbacks {
 public:
  template <class Call>
  void Make(const Call& call) {
    const nb::gil_scoped_acquire gil;
    try {
      if (!raised_) call();
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
    }
  }

  Log LogTo(nb::handle log) {
    return {[this, log](Log::Level level, std::string_view message) {
      Make([&] { log(level == Log::Level::kWarning, StrOf(message)); });
    }};
  }

  bool IsInterrupted() {
    Make([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
    return raised_ != nullptr;
  }

  void Rethrow() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  std::exception_ptr raised_;
};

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

absl::StatusOr<bool> IsOwnModel(const std::string& path) {
  CHAINTAG_ASSIGN(File file, File::OpenToRead(path));
  std::array<char, 8> start{};
  CHAINTAG_ASSIGN(const size_t size, file.Read(start));
  return StartsAsContainer({start.data(), size});
}

}  // namespace

std::shared_ptr<const CompiledModel> LoadOrImport(const std::string& path,
                                                  std::vector<std::string> flags, nb::handle log) {
  if (Raise(IsOwnModel(path))) {
    if (!flags.empty())
      Raise(Invalid("{}: {} is for another tool's model, but this is chaintag's", path, flags[0]));
    return Raise(WithoutGil([&] { return CompiledModel::Load(path); }));
  }
  Callbacks callbacks;
  ImportOptions options;
  options.log = callbacks.LogTo(log);
  CLI::App app;
  AddImportFlags(app, options);
  Parse(app, std::move(flags));
  auto model = WithoutGil([&]() -> absl::StatusOr<std::shared_ptr<const CompiledModel>> {
    CHAINTAG_ASSIGN(Model imported, ImportFile(path, options));
    return CompiledModel::Compile(std::move(imported));
  });
  callbacks.Rethrow();
  return Raise(std::move(model));
}

std::pair<std::shared_ptr<const CompiledModel>, std::string> TrainFromPython(
    std::vector<std::string> flags, nb::handle examples, nb::handle dev, nb::handle log,
    nb::handle progress) {
  TrainCommand command;
  CLI::App app;
  AddTrainFlags(app, command);
  AddPenaltyFlags(app, command.options);
  Parse(app, std::move(flags));
  const std::vector<Sequence> sequences = ReadExamples(examples, "sequences");
  const std::vector<Sequence> dev_sequences = ReadExamples(dev, "dev_sequences");
  Callbacks callbacks;
  command.options.sequences = sequences;
  command.options.dev_sequences = dev_sequences;
  command.options.log = callbacks.LogTo(log);
  Raise(CheckTrainOptions(command.options));
  const auto show = [&](const TrainProgress& now, std::string_view text, bool /*is_milestone*/) {
    callbacks.Make([&] { progress(StrOf(now.stage), now.iteration, now.objective, StrOf(text)); });
  };
  auto outcome = WithoutGil([&] {
    return command.Run(
        {.progress = show, .interrupted = [&] { return callbacks.IsInterrupted(); }});
  });
  callbacks.Rethrow();
  auto [model, report] = Raise(std::move(outcome));
  return {Raise(WithoutGil([&] { return CompiledModel::Compile(std::move(model)); })),
          std::move(report)};
}

}  // namespace chaintag::engine
