#pragma once

#include "model/commands/judgement.h"
#include "model/store/info_json.h"

namespace chaintag {

// All that `chaintag eval` does, but for loading its models.
struct EvalCommand {
  JudgeOptions options;
  std::string phrase_file;
  bool lists_mistakes = false;
  std::string html;  // A file to write the report to.

  // The report. With `other`, it has the comparison under "against".
  absl::StatusOr<Json> Run(const std::shared_ptr<const CompiledModel>& model,
                           const std::shared_ptr<const CompiledModel>& other) const;
};

// A report as people read it.
std::string ReportText(const Json& report);
std::string ReportPage(const Json& report);

}  // namespace chaintag
