// The commands of `chaintag`, with their flags parsed.
#pragma once

#include <string>
#include <vector>

#include "model/commands/model_flags.h"
#include "model/commands/outputs.h"
#include "model/console/tag_files.h"
#include "model/interop/import.h"

namespace chaintag {

// Shows its progress, and stops at a signal.
absl::Status TrainOnConsole(const TrainCommand& command);

struct TagCommand {
  std::string model;
  TagFlags flags;
  size_t threads = 1;

  absl::Status Run() const;
};

// Each prints what its command finds, as text or as JSON.
// `is_worse` is set if the model is worse than the one it is compared with, by more than chance.
absl::Status EvalOnConsole(const EvalCommand& command, const std::string& model,
                           const std::string& against, bool as_json, bool& is_worse);
absl::Status AuditOnConsole(const AuditCommand& command, bool as_json);
absl::Status SuggestOnConsole(SuggestCommand command, const std::string& model);

struct ConvertCommand {
  TrainOptions options;
  std::optional<Format> format;  // By default, from the output's extension.
  std::string output;

  absl::Status Run() const;
};

struct InspectCommand {
  std::string model;
  size_t top = 5;
  bool json = false;
  bool template_only = false;

  absl::Status Run() const;
};

struct ImportCommand {
  std::string source;
  std::string model;
  ImportOptions options;

  absl::Status Run() const;
};

struct PhrasesCommand {
  std::string phrases;
  std::string model;
  std::string output;

  absl::Status Run() const;
};

struct ExportCommand {
  std::string model;
  std::string format;
  std::string output;
  bool without_template = false;

  absl::Status Run() const;
};

}  // namespace chaintag
