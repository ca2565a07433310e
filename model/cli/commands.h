// The commands of `chaintag`, with their flags parsed.
#pragma once

#include <string>
#include <vector>

#include "model/console/tag_files.h"
#include "model/interop/import.h"
#include "model/trainer/tuner.h"

namespace chaintag {

struct TrainCommand {
  TrainOptions options;
  std::optional<TuneOptions> tune;
  std::string model;
  std::string report;
  std::string init;
  bool resume = false;
  double checkpoint_seconds = 60;

  absl::Status Run() const;
};

struct TagCommand {
  std::string model;
  TagFlags flags;
  size_t threads = 1;

  absl::Status Run() const;
};

struct EvalCommand {
  std::string model;
  std::vector<std::string> data;
  DataOptions reading;
  Options options;
  bool json = false;
  size_t threads = 1;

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

struct ExportCommand {
  std::string model;
  std::string format;
  std::string output;
  bool without_template = false;

  absl::Status Run() const;
};

// Writes a whole file atomically, or to standard output if `path` is empty.
absl::Status WriteOutput(const std::string& path, std::string_view bytes);
// Fails if the path holds some other file, as when the model's name was left out before the data's.
absl::Status CheckReplaceable(const std::string& model);

}  // namespace chaintag
