#include "model/tagger/self_test.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "model/core/text.h"
#include "model/corpus/json_reader.h"
#include "model/tagger/tagger.h"

namespace chaintag {
namespace {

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
  tagger.Tag(record.sequence, options, result);
  return result.status;
}

}  // namespace

absl::Status AddSelfTest(std::span<const Sequence> samples, Model& model) {
  CHAINTAG_TRY(model.weights.Validate(model.info));
  CHAINTAG_ASSIGN(const auto compiled, CompiledModel::Compile(model));
  Tagger tagger(compiled);
  std::string sequences;
  std::vector<double> answers;
  Result result;
  for (const Sequence& sample : samples) {
    nlohmann::json json = InputToJson(sample);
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
  constexpr size_t kMostPositions = 100;
  const SelfTest& test = model->model().self_test;
  Tagger tagger(model, {.positions = kMostPositions});
  Result result;
  std::string_view lines = test.sequences;
  for (size_t sample = 0; !lines.empty() || 2 * sample != test.answers.size(); ++sample) {
    if (lines.empty() || 2 * sample + 2 > test.answers.size() || sample == kMostSamples) {
      return Invalid("its samples and their answers differ in number");
    }
    CHAINTAG_TRY(
        At(fmt::format("sample {}", sample), Answer(tagger, TakeUntil(lines, '\n'), true, result)));
    // Another processor rounds differently, and so may break a near tie the other way. Scores,
    // unlike labels, then still agree.
    const double log_partition = test.answers[2 * sample];
    const double log_probability = test.answers[2 * sample + 1];
    const double tolerance = 1e-3 + 1e-5 * std::abs(log_partition);
    for (const auto& [found, recorded] : {std::pair{*result.log_partition, log_partition},
                                          std::pair{*result.log_probability, log_probability},
                                          std::pair{*result.score, log_probability}}) {
      if (!(std::abs(found - recorded) <= tolerance))
        return Invalid("sample {} gives {} where it should give {}", sample, found, recorded);
    }
  }
  return absl::OkStatus();
}

}  // namespace chaintag
