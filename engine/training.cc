#include "engine/training.h"

#include "engine/jobs.h"
#include "model/commands/model_flags.h"
#include "model/store/model_file.h"

namespace chaintag::engine {
namespace {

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
