#include <filesystem>
#include <fstream>

#include "model/core/text.h"
#include "model/corpus/tag_file.h"
#include "model/tagger/self_test.h"
#include "model/tagger/tagger.h"
#include "model/trainer/trainer.h"
#include "tests/fuzz/targets.h"

namespace chaintag {
namespace {

void TrainBriefly(TrainOptions options) {
  options.max_iterations = 2;
  options.max_memory = size_t{2} << 30;
  absl::StatusOr<TrainingData> data = ReadTrainingData(options, nullptr);
  if (!data.ok()) return;
  const absl::StatusOr<Trained> trained = Train(*data, options, nullptr, {});
  if (!trained.ok()) return;
  const auto compiled = CompiledModel::Compile(trained->model);
  Require(compiled.ok() && RunSelfTest(*compiled).ok(), "a trained model loads");
  Exercise(*compiled);
}

void TrainWithTemplate(std::string_view text, Dialect dialect) {
  TrainOptions options;
  options.data = {FileOf("Ada 1 B-P\nÉmile 2.5 I-P\nran -3 O\n\n北京 0 B-L\n")};
  options.template_path = FileOf(text, 1);
  options.dialect = dialect;
  TrainBriefly(options);
}

// A zero byte parts the text from its spans.
std::string BratFilesOf(std::string_view bytes) {
  const std::string stem = std::filesystem::temp_directory_path() / "chaintag-fuzz-brat";
  std::ofstream(stem + ".txt") << TakeUntil(bytes, '\0');
  std::ofstream(stem + ".ann") << bytes;
  return stem + ".ann";
}

void TagWith(const std::shared_ptr<const CompiledModel>& model, const std::string& path,
             const DataOptions& reading, const Options& options) {
  absl::StatusOr<DataFile> file = DataFile::Open(path, reading,
                                                 {.model = &model->info(),
                                                  .needs_labels = options.score,
                                                  .with_confidence = options.confidence});
  if (!file.ok()) return;
  Tagger tagger(model);
  TagJob job;
  job.model = &model->info();
  job.options = options;
  job.taggers.emplace_back(
      [&](std::span<const Record> records, const Options& asked, std::span<Result> results) {
        if (records[0].IsGoodSequence()) tagger.Tag(records[0].sequence, asked, results[0]);
        return Tagged{1, job.model};
      });
  job.write = [](std::string_view text) {
    Require(IsUtf8(text), "output is UTF-8");
    return absl::OkStatus();
  };
  job.report_bad_sequence = [](const absl::Status& error) {
    Require(IsUtf8(MessageOf(error)), "a message is UTF-8");
  };
  TagFile(*file, job, false).IgnoreError();
}

}  // namespace

void FuzzTemplate(std::string_view text) {
  // A list's name is a path, and the fuzzer must not open files of its own choosing.
  const absl::StatusOr<Template> lines = ParseTemplate(text, "");
  const std::vector<std::string> lists =
      lines.ok() ? lines->ListNames() : std::vector<std::string>();
  const auto is_learned = [&](const std::string& name) {
    return name.empty() || lines->CountedMacros().contains(name);
  };
  if (lines.ok() && std::all_of(lists.begin(), lists.end(), is_learned) && IsUtf8(text) &&
      !text.contains('\r'))
    TrainWithTemplate(text, Dialect::kChaintag);
}

void FuzzWapitiPatterns(std::string_view text) { TrainWithTemplate(text, Dialect::kWapiti); }

// The last byte chooses what is done with the rest.
void FuzzData(Format format, std::string_view bytes) {
  static const auto kModels = [] {
    std::vector<std::shared_ptr<const CompiledModel>> models;
    for (const char* name : {"template", "word", "labels", "char", "vectors", "crfsuite"})
      models.push_back(
          *CompiledModel::Load(fmt::format("{}/{}.ctag", CHAINTAG_FROZEN_MODELS, name)));
    return models;
  }();
  if (bytes.empty()) return;
  const size_t choice = static_cast<uint8_t>(bytes.back());
  bytes.remove_suffix(1);
  const std::string path = format == Format::kBrat ? BratFilesOf(bytes) : FileOf(bytes);
  TrainOptions options;
  if (format != Format::kColumns || choice % 3 != 0) options.reading.format = format;
  if (format == Format::kCsv && choice % 3 == 0) options.reading.text_column = "text";
  options.reading.keeps_longest = choice % 5 == 0;
  if (choice % 7 == 0) options.reading.encoding = "gbk";
  if (choice % 8 != 0) {
    for (const auto& model : kModels)
      TagWith(model, path, options.reading,
              {.confidence = (choice & 1) != 0, .score = choice % 8 == 4});
    return;
  }
  options.data = {path};
  if (choice >= 128) options.dev = path;
  if (choice % 64 >= 32) options.sentences = true;
  options.reading.unknown_label = "?";
  options.reading.label_separator = "|";
  options.algorithm = static_cast<Algorithm>(choice / 8 % EnumNames<Algorithm>::kNames.size());
  TrainBriefly(options);
}

}  // namespace chaintag
