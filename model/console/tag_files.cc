#include "model/console/tag_files.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "model/console/console.h"
#include "model/console/output_guards.h"
#include "model/core/file.h"
#include "model/corpus/conllu_fields.h"

namespace chaintag {

absl::Status TagFiles(const TagFlags& flags, TagJob job) {
  const std::vector<std::string> inputs = flags.Inputs();
  const std::optional<Format> named = FormatOfPath(flags.output);
  job.format = flags.format.value_or(named == Format::kJsonl    ? OutputFormat::kJsonl
                                     : named == Format::kConllu ? OutputFormat::kConllu
                                                                : OutputFormat::kSame);
  if (!flags.format) job.promised = named;
  File standard_output = File::StandardOutput();
  std::optional<AtomicFile> output;
  if (!flags.output.empty()) {
    CHAINTAG_TRY(CheckNotAnInput(flags.output, inputs));
    CHAINTAG_TRY(CheckNotAnInput(flags.output, {&flags.phrase_file, 1}));
    CHAINTAG_ASSIGN(AtomicFile file, AtomicFile::Create(flags.output));
    RemoveOnInterrupt(output.emplace(std::move(file)).temporary_path());
  }
  ProgressLine progress;
  size_t sequences = 0;
  size_t positions = 0;
  size_t failures = 0;
  job.options = flags.options;
  job.with_input = flags.with_input;
  job.write = [&](std::string_view text) {
    return output ? output->Write(text) : standard_output.Write(text);
  };
  job.report_bad_sequence = [&](const absl::Status& error) {
    ++failures;
    spdlog::error(MessageOf(error));
  };
  job.advance = [&, shown = output || isatty(STDOUT_FILENO) == 0](size_t more_sequences,
                                                                  size_t more_positions) {
    sequences += more_sequences;
    positions += more_positions;
    if (shown)
      progress.Show(fmt::format("{} sequences, {} positions, {:.0f} a second", sequences, positions,
                                static_cast<double>(positions) / progress.seconds()));
  };
  for (const std::string& path : inputs) {
    const Purpose purpose{.model = job.model,
                          .needs_labels = flags.options.score,
                          .has_feature = job.has_feature,
                          .log = ConsoleLog(),
                          .with_confidence = flags.options.confidence,
                          .with_lines = flags.with_input,
                          .echoes_rows = flags.with_input || job.format == OutputFormat::kJsonl ||
                                         NeedsJson(flags.options)};
    DataOptions reading = flags.reading;
    if (job.format == OutputFormat::kConllu) {
      // Where the input has no columns to name, --label-column names the output's.
      const Format format = reading.format.value_or(FormatOfPath(path).value_or(Format::kColumns));
      const bool is_for_output =
          format != Format::kColumns && format != Format::kConllu && format != Format::kCsv;
      CHAINTAG_ASSIGN(
          job.label_fields,
          LabelFields(is_for_output ? std::exchange(reading.label_column, "") : "", purpose));
    }
    CHAINTAG_ASSIGN(DataFile file, DataFile::Open(path, reading, purpose));
    CHAINTAG_TRY(TagFile(file, job, &path != &inputs.back()));
  }
  if (output) CHAINTAG_TRY(output->Commit());
  return failures == 0
             ? absl::OkStatus()
             : Invalid("{} of {} could not be tagged", failures, Counted(sequences, "sequence"));
}

}  // namespace chaintag
