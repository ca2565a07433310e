#include "model/tagger/self_test.h"

#include <unicode/uvernum.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "model/core/text.h"
#include "model/corpus/json_reader.h"
#include "model/tagger/tagger.h"
#include "model/tagger/text_splitter.h"

namespace chaintag {
namespace {

constexpr size_t kMostPositions = 100;

// Raw text of the kinds that ICU's versions have split or classed differently.
constexpr std::array kProbes{
    "Dr. O'Neil (ann@example.org) can’t pay $1,000.50 at 10:30: a:b, e.g. 3.5%; x_y #tag "
    "👍🏽 "
    "🇫🇮.",
    "Ärger S:t Öl, naïve l'été, мир, שלום, مرحبا, नमस्ते, 한국어.",
    "我们明天去北京大学。東京でコーヒーを飲みます。", "ฉันชอบกินข้าวผัดมาก ຂ້ອຍຮັກເຈົ້າ ខ្ញុំស្រលាញ់អ្នក"};

nlohmann::json InputToJson(const Sequence& sequence) {
  nlohmann::json json = nlohmann::json::object();
  for (size_t column = 0; column < sequence.Width(); ++column) {
    (column == 0 ? json["tokens"] : json["columns"][column - 1]) = sequence.columns[column];
  }
  for (size_t position = 0; position < sequence.features.size(); ++position) {
    nlohmann::json& values = json["features"][position] = nlohmann::json::object();
    for (const auto& [name, value] : sequence.features[position]) values[std::string(name)] = value;
  }
  for (size_t i = 0; i < sequence.vectors.size(); ++i)
    json["vectors"][i / sequence.dimension].push_back(sequence.vectors[i]);
  return json;
}

absl::Status Answer(Tagger& tagger, std::string_view line, bool score, Result& result) {
  Record record;
  CHAINTAG_TRY(ReadJsonLine(line, record));
  Options options;
  options.confidence = true;
  options.score = score;
  options.stored_phrases = false;
  tagger.Tag(record.sequence, options, result);
  return result.status;
}

// Another processor rounds differently, and so may break a near tie the other way. Scores, unlike
// labels, then still agree.
absl::Status CheckSample(Tagger& tagger, std::string_view line, double log_partition,
                         double log_probability) {
  Result result;
  CHAINTAG_TRY(Answer(tagger, line, true, result));
  const double tolerance = 1e-3 + 1e-5 * std::abs(log_partition);
  for (const auto& [found, recorded] : {std::pair{*result.log_partition, log_partition},
                                        std::pair{*result.log_probability, log_probability},
                                        std::pair{*result.score, log_probability}}) {
    if (!(std::abs(found - recorded) <= tolerance))
      return Invalid("it gives {} where it should give {}", found, recorded);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AddSelfTest(std::span<const Sequence> samples, Model& model) {
  CHAINTAG_TRY(model.weights.Validate(model.info));
  CHAINTAG_ASSIGN(const auto compiled, CompiledModel::Compile(model));
  Tagger tagger(compiled, {.positions = kMostPositions});
  std::vector<nlohmann::json> inputs;
  std::transform(samples.begin(), samples.end(), std::back_inserter(inputs), InputToJson);
  if (model.info.input.tokenizer != Tokenizer::kNone) {
    for (const char* text : kProbes) inputs.push_back({{"text", text}});
  }
  std::string sequences;
  std::vector<double> answers;
  Result result;
  for (nlohmann::json& json : inputs) {
    // An enforced scheme may have no path of a sample's length.
    if (!Answer(tagger, json.dump(), false, result).ok() || result.labels.empty()) continue;
    for (const Label label : result.labels) json["labels"].push_back(model.info.labels[label]);
    sequences += json.dump() + '\n';
    answers.insert(answers.end(), {*result.log_partition, *result.log_probability});
  }
  model.self_test = {std::move(sequences), Array<double>(std::move(answers))};
  return absl::OkStatus();
}

absl::Status RunSelfTest(const std::shared_ptr<const CompiledModel>& model) {
  constexpr size_t kMostSamples = 100;
  for (const auto& part : {model->splitting().words, model->splitting().sentences}) {
    if (part) CHAINTAG_TRY(At("in splitting text", RunSelfTest(part)));
  }
  const SelfTest& test = model->model().self_test;
  Tagger tagger(model, {.positions = kMostPositions});
  std::string_view lines = test.sequences;
  for (size_t sample = 0; !lines.empty() || 2 * sample != test.answers.size(); ++sample) {
    if (lines.empty() || 2 * sample + 2 > test.answers.size() || sample == kMostSamples) {
      return Invalid("its samples and their answers differ in number");
    }
    const std::string_view line = TakeUntil(lines, '\n');
    const absl::Status status =
        CheckSample(tagger, line, test.answers[2 * sample], test.answers[2 * sample + 1]);
    if (!status.ok() && line.contains(R"(],"text":)")) {
      return Invalid(
          "this build, on ICU {}, reads raw text differently from the one that made the model. "
          "Use that build's version of ICU, or train it again with this one",
          U_ICU_VERSION);
    }
    CHAINTAG_TRY(At(fmt::format("sample {}", sample), status));
  }
  return absl::OkStatus();
}

}  // namespace chaintag
