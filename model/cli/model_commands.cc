// The commands that only pass a model or a file through the library.
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <filesystem>

#include "model/cli/commands.h"
#include "model/interop/export.h"
#include "model/store/model_file.h"
#include "model/tagger/tagger.h"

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

absl::Status TagCommand::Run() const {
  CHAINTAG_TRY(CheckNotAnInput(flags.output, {&model, 1}));
  CHAINTAG_ASSIGN(const auto compiled, CompiledModel::Load(model));
  CHAINTAG_TRY(CheckOptions(flags.options, compiled->info(), {}));
  TagJob job;
  job.model = &compiled->info();
  job.batch_size = HasSmallResults(flags.options, job.model->labels.size()) ? kSequencesInBatch : 1;
  for (size_t thread = 0; thread < threads; ++thread) {
    job.taggers.emplace_back(
        [tagger = std::make_shared<Tagger>(compiled), info = job.model](
            std::span<const Record> records, const Options& options, std::span<Result> results) {
          std::array<const Sequence*, kSequencesInBatch> sequences{};
          for (size_t i = 0; i < records.size(); ++i)
            sequences[i] = records[i].IsGoodSequence() ? &records[i].sequence : nullptr;
          tagger->TagEach(std::span(sequences).first(records.size()), options, results);
          return Tagged{records.size(), info};
        });
  }
  return TagFiles(flags, std::move(job));
}

absl::Status ImportCommand::Run() const {
  CHAINTAG_TRY(CheckNotAnInput(model, {&source, 1}));
  CHAINTAG_TRY(CheckReplaceable(model));
  CHAINTAG_ASSIGN(const Model imported, ImportFile(source, options));
  CHAINTAG_TRY(SaveModel(imported, model));
  spdlog::info("wrote {}: {} and {}; it expects {}", model,
               Counted(imported.info.labels.size(), "label"),
               Counted(imported.weights.TrainedCount(), "weight"), imported.info.input.Describe());
  return absl::OkStatus();
}

absl::Status ExportCommand::Run() const {
  CHAINTAG_TRY(CheckNotAnInput(output, {&model, 1}));
  CHAINTAG_ASSIGN(const Model loaded, ReadModel(model));
  if (format == "json") return WriteOutput(output, ExportJson(loaded));
  if (output.empty() && isatty(STDOUT_FILENO) != 0)
    return Invalid("a CRFsuite model is not text; name a file with --output");
  const absl::StatusOr<std::string> bytes = ExportCrfsuite(loaded, without_template);
  CHAINTAG_TRY(At(model, bytes.status()));
  return WriteOutput(output, *bytes);
}

}  // namespace chaintag
