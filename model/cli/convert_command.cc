#include "model/cli/commands.h"
#include "model/console/output_guards.h"
#include "model/core/file.h"
#include "model/corpus/column_roles.h"
#include "model/corpus/conllu_fields.h"
#include "model/corpus/labelled_writer.h"
#include "model/text/worded_text.h"

namespace chaintag {

absl::Status ConvertCommand::Run() const {
  const bool is_to_file = !output.empty();
  const Format written = format.value_or(
      FormatOfPath(output).value_or(is_to_file ? Format::kColumns : Format::kJsonl));
  if (written != Format::kJsonl && written != Format::kColumns && written != Format::kConllu)
    return Invalid("{}: it is named as {}, but convert writes jsonl, columns or conllu", output,
                   NameOf(written));
  std::optional<AtomicFile> file;
  if (is_to_file) {
    CHAINTAG_TRY(CheckNotAnInput(output, options.data));
    CHAINTAG_ASSIGN(AtomicFile created, AtomicFile::Create(output));
    RemoveOnInterrupt(file.emplace(std::move(created)).temporary_path());
  }
  std::string text;
  const auto flush = [&] {
    const absl::Status status = file ? file->Write(text) : File::StandardOutput().Write(text);
    text.clear();
    return status;
  };

  // A number is a column of the input, and no field.
  const std::string& column = options.reading.label_column;
  LabelledWriter writer(written, options.reading,
                        LabelFields(ParseColumnNumber(column) ? "" : column, {})
                            .value_or(std::vector<size_t>{kUpos}));
  CHAINTAG_TRY(ShowTrainingData(options, [&](const Record& record, const WordedText* worded) {
    constexpr size_t kBufferBytes = size_t{64} << 10;
    WordedText found;
    if (worded == nullptr && record.sequence.Width() == 1 &&
        (found = WordedTextOf(record)).is_original)
      worded = &found;
    CHAINTAG_TRY(worded != nullptr
                     ? writer.Append(record.sequence, worded->text, &worded->words, text)
                     : writer.Append(record.sequence, "", nullptr, text));
    return text.size() < kBufferBytes ? absl::OkStatus() : flush();
  }));
  CHAINTAG_TRY(flush());
  return file ? file->Commit() : absl::OkStatus();
}

}  // namespace chaintag
