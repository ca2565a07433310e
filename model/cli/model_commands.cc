// The commands that only pass a model or a file through the library.
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "model/cli/commands.h"
#include "model/console/console.h"
#include "model/console/output_guards.h"
#include "model/interop/export.h"
#include "model/store/model_file.h"
#include "model/tagger/explainer.h"
#include "model/tagger/phrase_marks.h"
#include "model/tagger/tagger.h"

namespace chaintag {

absl::Status TrainOnConsole(const TrainCommand& command) {
  static std::atomic<bool> interrupted = false;
  ProgressLine line;
  const auto catch_interrupts = [] {
    // A second signal ends the program at once.
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) { interrupted = true; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
  };
  return command
      .Run({.has_read = catch_interrupts,
            .progress = [&](const TrainProgress& /*progress*/, std::string_view text,
                            bool is_milestone) { line.Show(text, is_milestone); },
            .interrupted = [] { return interrupted.load(); }})
      .status();
}

absl::Status TagCommand::Run() const {
  CHAINTAG_TRY(CheckNotAnInput(flags.output, {&model, 1}));
  CHAINTAG_ASSIGN(const auto compiled, CompiledModel::Load(model));
  CHAINTAG_TRY(CheckOptions(flags.options, compiled->info(), {}));
  TagJob job;
  job.model = &compiled->info();
  job.has_feature = CrfsuiteFeatureTest(compiled);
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

absl::Status PhrasesCommand::Run() const {
  CHAINTAG_TRY(CheckReplaceable(output));
  CHAINTAG_ASSIGN(Model loaded, ReadModel(model));
  CHAINTAG_TRY(StorePhrases(phrases, loaded));
  CHAINTAG_TRY(SaveModel(loaded, output));
  spdlog::info("wrote {}: {}", output, Counted(std::ranges::count(loaded.phrases, '\n'), "phrase"));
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
