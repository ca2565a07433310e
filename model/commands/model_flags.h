// The flags that make a model, which are also the keywords of the Python package.
#pragma once

#include "model/commands/audit_command.h"
#include "model/commands/eval_command.h"
#include "model/commands/suggest_command.h"
#include "model/commands/train_command.h"
#include "model/console/flags.h"
#include "model/interop/import.h"

namespace chaintag {

inline constexpr double kMany = 1e9;

void AddPartialLabelFlags(CLI::App& app, DataOptions& reading);
// All but the penalties, which `tune` takes as lists.
void AddTrainFlags(CLI::App& app, TrainCommand& command);
// Those of training that decide which tokens and labels a file gives.
void AddReadingFlags(CLI::App& app, TrainOptions& options);
void AddPenaltyFlags(CLI::App& app, TrainOptions& options);
void AddImportFlags(CLI::App& app, ImportOptions& options);

void AddEvalFlags(CLI::App& app, EvalCommand& command);
void AddAuditFlags(CLI::App& app, AuditCommand& command);
void AddSuggestFlags(CLI::App& app, SuggestCommand& command);

}  // namespace chaintag
