// The commands that show what is wrong with a model or its data.
#include "model/cli/commands.h"
#include "model/console/console.h"
#include "model/console/output_guards.h"

namespace chaintag {

absl::Status EvalOnConsole(const EvalCommand& command, const std::string& model,
                           const std::string& against, bool as_json, bool& is_worse) {
  CHAINTAG_TRY(CheckNotAnInput(command.html, std::array{model, against}));
  CHAINTAG_ASSIGN(const auto compiled, CompiledModel::Load(model));
  CHAINTAG_ASSIGN(const auto other, against.empty() ? nullptr : CompiledModel::Load(against));
  CHAINTAG_ASSIGN(const Json report, command.Run(compiled, other));
  is_worse = other && report["against"]["verdict"] == "worse";
  return WriteOutput("", as_json ? report.dump(2) + '\n' : ReportText(report));
}

absl::Status AuditOnConsole(const AuditCommand& command, bool as_json) {
  std::optional<ProgressLine> line(std::in_place);
  TrainHooks hooks;
  hooks.progress = [&](const TrainProgress& progress) { line->Show(progress.stage); };
  CHAINTAG_ASSIGN(const Json suspects, command.Run(hooks));
  line.reset();
  std::string text;
  for (const Json& suspect : suspects)
    text += (as_json ? suspect.dump() : SuspectText(suspect)) + '\n';
  return WriteOutput("", text);
}

absl::Status SuggestOnConsole(SuggestCommand command, const std::string& model) {
  CHAINTAG_TRY(CheckNotAnInput(command.output, {&model, 1}));
  CHAINTAG_ASSIGN(const auto compiled, CompiledModel::Load(model));
  if (command.output.empty()) command.output = "-";
  return command.Run(compiled).status();
}

}  // namespace chaintag
