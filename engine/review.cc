#include "engine/review.h"

#include "engine/jobs.h"
#include "model/commands/model_flags.h"

namespace chaintag::engine {
namespace {

// `run` is given the command with its flags, the sequences and the callbacks.
template <class Command, class Run>
std::string RunCommand(void (*add_flags)(CLI::App&, Command&), std::vector<std::string> flags,
                       nb::handle examples, const Run& run) {
  Command command;
  CLI::App app;
  add_flags(app, command);
  Parse(app, std::move(flags));
  const std::vector<Sequence> sequences = ReadExamples(examples, "sequences");
  Callbacks callbacks;
  absl::StatusOr<Json> outcome = WithoutGil([&] { return run(command, sequences, callbacks); });
  callbacks.Rethrow();
  return Raise(std::move(outcome)).dump();
}

}  // namespace

std::string EvaluateFromPython(const LocalModel& model, const LocalModel* other,
                               std::vector<std::string> flags, nb::handle examples,
                               nb::handle log) {
  return RunCommand(
      AddEvalFlags, std::move(flags), examples,
      [&](EvalCommand& command, std::span<const Sequence> sequences, Callbacks& callbacks) {
        command.options.sequences = sequences;
        command.options.log = callbacks.LogTo(log);
        return command.Run(model.shared(), other != nullptr ? other->shared() : nullptr);
      });
}

std::string AuditFromPython(std::vector<std::string> flags, nb::handle examples, nb::handle log) {
  return RunCommand(
      AddAuditFlags, std::move(flags), examples,
      [&](AuditCommand& command, std::span<const Sequence> sequences, Callbacks& callbacks) {
        command.options.sequences = sequences;
        command.options.log = callbacks.LogTo(log);
        TrainHooks hooks;
        hooks.interrupted = [&] { return callbacks.IsInterrupted(); };
        return command.Run(hooks);
      });
}

std::string SuggestFromPython(const LocalModel& model, std::vector<std::string> flags,
                              nb::handle examples, nb::handle log) {
  return RunCommand(
      AddSuggestFlags, std::move(flags), examples,
      [&](SuggestCommand& command, std::span<const Sequence> sequences, Callbacks& callbacks) {
        command.sequences = sequences;
        command.log = callbacks.LogTo(log);
        return command.Run(model.shared());
      });
}

}  // namespace chaintag::engine
