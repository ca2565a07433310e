#include "model/corpus/tag_file.h"

#include <fmt/ranges.h>

#include "model/corpus/conllu_writer.h"
#include "model/corpus/json_writer.h"

namespace chaintag {
namespace {

absl::StatusOr<OutputFormat> ChooseOutput(const DataFile& file, const TagJob& job) {
  const Options& options = job.options;
  if (job.format == OutputFormat::kConllu && file.format() != Format::kConllu) {
    if (job.model->input.columns == 0)
      return Invalid("CoNLL-U needs words, but the model expects {}", job.model->input.Describe());
    if (NeedsJson(options) || job.with_input)
      return Invalid(
          "CoNLL-U holds no answers but labels and confidence; write JSONL for the others");
    return OutputFormat::kConllu;
  }
  const bool is_json =
      job.with_input || job.format == OutputFormat::kJsonl || !file.syntax().HoldsLabels() ||
      (options.confidence && !file.syntax().HoldsConfidence()) || NeedsJson(options);
  const Format written = is_json ? Format::kJsonl : file.format();
  if (job.promised && job.promised != written) {
    return Invalid("the output is named as {}, but {} would be written as {}. Name it otherwise{}",
                   NameOf(*job.promised), file.name(), NameOf(written),
                   job.promised == Format::kCsv && written != Format::kJsonl
                       ? ", or read a table, with --text-column"
                       : "");
  }
  if (is_json && job.format == OutputFormat::kConllu)
    return Invalid("a treebank gets its labels alone; write JSONL for the other answers");
  return is_json ? OutputFormat::kJsonl : OutputFormat::kSame;
}

// The result of raw text has its tokens already.
void EchoInput(Record& record) {
  std::string& echo = record.echo += fmt::format(R"("line":{},)", record.line);
  if (!record.row_lines.empty())
    echo += fmt::format(R"("lines":[{}],)", fmt::join(record.row_lines, ","));
  if (record.sequence.Width() == 0) return;
  echo += R"("tokens":[)";
  for (const std::string_view token : record.sequence.columns[0]) {
    AppendJsonString(token, echo);
    echo += ',';
  }
  if (echo.back() == ',') echo.pop_back();
  echo += "],";
}

// One thread's part of the job. Aligned so that neighbours share no cache line.
class alignas(64) BlockTagger {
 public:
  BlockTagger(const DataFile& file, const TagJob& job, OutputFormat format, const TagBatch& tag)
      : file_(file),
        job_(job),
        tag_(tag),
        options_(job.options),
        records_(job.batch_size),
        results_(job.batch_size) {
    if (format == OutputFormat::kJsonl) json_.emplace(*job.model);
    if (format == OutputFormat::kConllu) conllu_.emplace(job.label_fields);
    options_.spans = json_ ? options_.spans : !conllu_ && file.syntax().WritesSpans();
    options_.code_points = json_.has_value();
  }

  absl::Status Tag(Block& block) {
    absl::Status parsed;
    for (Cursor cursor = block.Start(); parsed.ok() && !cursor.AtEnd();) {
      size_t count = 0;
      while (count < records_.size() && !cursor.AtEnd() &&
             (parsed = file_.Parse(cursor, records_[count])).ok())
        ++count;
      for (size_t next = 0; next < count;) {
        CHAINTAG_ASSIGN(const Tagged tagged,
                        tag_(std::span(records_).subspan(next, count - next), options_,
                             std::span(results_).subspan(next, count - next)));
        if (std::exchange(model_, tagged.model) != tagged.model && json_) json_.emplace(*model_);
        for (const size_t end = next + tagged.count; next < end; ++next)
          Write(records_[next], results_[next]);
      }
    }
    return parsed;
  }

  absl::Status Flush() {
    for (const absl::Status& error : errors_) job_.report_bad_sequence(error);
    errors_.clear();
    CHAINTAG_TRY(job_.write(out_));
    out_.clear();
    if (job_.advance) job_.advance(std::exchange(sequences_, 0), std::exchange(positions_, 0));
    return absl::OkStatus();
  }

 private:
  void Write(Record& record, Result& result) {
    if (!record.IsGoodSequence()) result.Fail(record.status);
    if (!result.status.ok()) errors_.push_back(At(file_.name(), record.line, result.status));
    sequences_ += record.is_sequence ? 1 : 0;
    positions_ += result.labels.size();
    if (conllu_) {
      conllu_->Append(record, result, *model_, out_);
    } else if (!json_) {
      file_.syntax().Write(record, result, *model_, out_);
    } else if (record.is_sequence) {
      if (job_.with_input) EchoInput(record);
      json_->Append(record, options_, result, out_);
      out_ += '\n';
    }
  }

  const DataFile& file_;
  const TagJob& job_;
  const TagBatch& tag_;
  const ModelInfo* model_ = job_.model;
  Options options_;
  std::optional<JsonWriter> json_;
  std::optional<ConlluWriter> conllu_;
  std::vector<Record> records_;
  std::vector<Result> results_;
  std::string out_;
  std::vector<absl::Status> errors_;
  size_t sequences_ = 0;
  size_t positions_ = 0;
};

}  // namespace

bool NeedsJson(const Options& options) {
  return options.marginals || options.edge_marginals || options.score || options.explain ||
         options.coverage || options.nbest != 0 || options.utf16_offsets;
}

absl::Status TagFile(DataFile& file, const TagJob& job, bool another_follows) {
  CHAINTAG_ASSIGN(const OutputFormat format, ChooseOutput(file, job));
  if (format == OutputFormat::kSame && file.format() == Format::kCsv) {
    if (another_follows)
      return Invalid("{}: a table has its own header, so tag one at a time", file.name());
    if (file.NeedsByteOrderMark()) CHAINTAG_TRY(job.write("\uFEFF"));
  }
  std::vector<BlockTagger> threads;
  threads.reserve(job.taggers.size());
  for (const TagBatch& tag : job.taggers) threads.emplace_back(file, job, format, tag);
  CHAINTAG_TRY(file.ForEachBlock(
      threads.size(), [&](size_t thread, Block& block) { return threads[thread].Tag(block); },
      [&](size_t thread) { return threads[thread].Flush(); }));
  // Without a blank line, this file's last sequence would run on into the next file's first.
  const bool left_open = file.syntax().framing() == Syntax::Framing::kBlankLine &&
                         format == OutputFormat::kSame && !file.EndsInBlankLine();
  return another_follows && left_open ? job.write("\n") : absl::OkStatus();
}

}  // namespace chaintag
