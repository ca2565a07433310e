#include "model/commands/outputs.h"

#include <filesystem>

#include "model/store/model_file.h"

namespace chaintag {

absl::Status WriteOutput(const std::string& path, std::string_view bytes) {
  if (path.empty() || path == "-") return File::StandardOutput().Write(bytes);
  CHAINTAG_ASSIGN(AtomicFile file, AtomicFile::Create(path));
  CHAINTAG_TRY(file.Write(bytes));
  return file.Commit();
}

absl::Status CheckReplaceable(const std::string& model) {
  std::error_code missing;
  if (model.ends_with(".ctag") || !std::filesystem::is_regular_file(model, missing) ||
      std::filesystem::is_empty(model, missing) || ReadModel(model).ok())
    return absl::OkStatus();
  return Invalid("{}: it is not a model, and writing one would destroy it. Name a .ctag file",
                 model);
}

}  // namespace chaintag
