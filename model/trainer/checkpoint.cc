#include "model/trainer/checkpoint.h"

#include <fmt/ranges.h>

#include <bit>

#include "model/dataset/digest.h"
#include "model/store/info_json.h"
#include "model/store/model_file.h"

namespace chaintag {
namespace {

constexpr const char* kStateSection = "checkpoint";
constexpr const char* kBestSection = "checkpoint.best";

std::string DigestOfExamples(const Examples& examples, size_t begin, size_t end) {
  Digest digest;
  for (size_t index = begin; index < end; ++index) {
    const Example& example = examples[index];
    digest.AddNumbers<uint64_t>(std::array{examples.HashWithLabels(example),
                                           uint64_t{std::bit_cast<uint32_t>(example.weight)}});
  }
  for (const std::string& label : examples.label_names()) digest.Add(label);
  return digest.Text();
}

std::string DigestOfFeatures(const FeatureSpec& features) {
  Digest digest;
  digest.Add(features.text);
  for (const auto& [name, content] : features.lists) digest.Add(content);
  digest.AddNumbers<uint64_t>(features.vectors.slots);
  digest.AddNumbers<int8_t>(features.vectors.rows);
  return digest.Text();
}

absl::Status ReadState(const Json& json, Checkpoint& checkpoint) {
  try {
    json.at("job").get_to(checkpoint.job);
    checkpoint.stage =
        FromName<Stage>(json.at("stage").get<std::string>()).value_or(Stage::kRehearsal);
    json.at("iterations").get_to(checkpoint.iterations);
    json.at("temperature").get_to(checkpoint.temperature);
    BestOnDev& best = checkpoint.best;
    json.at("best_score").get_to(best.score);
    json.at("best_iteration").get_to(best.iteration);
    json.at("best_objective").get_to(best.objective);
    json.at("checks_since_best").get_to(best.checks_since);
  } catch (const Json::exception& error) {
    return Invalid("its state cannot be read: {}", error.what());
  }
  return absl::OkStatus();
}

}  // namespace

JobIdentity IdentityOf(const TrainingData& data, const TrainOptions& options, Penalty penalty,
                       const Model* init) {
  const ModelInfo& info = data.model.info;
  Digest bias;
  for (const auto& [label, amount] : options.bias.value_or(LabelBias()))
    bias.Add(fmt::format("{}={}", label, amount));
  return {{"the data", DigestOfExamples(data.examples, 0, data.training_count)},
          {"the features", DigestOfFeatures(data.model.features)},
          {"--dev", !options.HasDev() ? ""
                                      : DigestOfExamples(data.examples, data.training_count,
                                                         data.examples.size())},
          {"--init", init != nullptr ? ChecksumText(*init) : ""},
          {"--scheme", fmt::format("{} {}", NameOf(info.labels.scheme()), info.scheme_enforced)},
          {"--algorithm", std::string(NameOf(options.algorithm))},
          {"--l1", fmt::to_string(penalty.l1)},
          {"--l2", fmt::to_string(penalty.l2)},
          {"--weights", std::string(NameOf(options.weights))},
          {"--transitions", std::string(NameOf(options.transitions))},
          {"--min-freq", options.min_freq ? fmt::to_string(*options.min_freq) : ""},
          {"--min-count", fmt::to_string(options.min_count)},
          {"--no-start-stop", fmt::to_string(!options.start_stop)},
          {"--bias", options.bias ? bias.Text() : ""}};
}

std::string DifferencesBetween(const JobIdentity& a, const JobIdentity& b) {
  std::vector<std::string> names;
  for (const auto& [name, value] : a) {
    if (!b.contains(name) || b.at(name) != value) names.push_back(name);
  }
  return fmt::to_string(fmt::join(names, ", "));
}

absl::Status WriteCheckpoint(const Checkpoint& checkpoint, AtomicFile& file) {
  const BestOnDev& best = checkpoint.best;
  const std::string state = Json{
      {"job", checkpoint.job},
      {"stage", NameOf(checkpoint.stage)},
      {"iterations", checkpoint.iterations},
      {"temperature", checkpoint.temperature},
      {"best_score", best.score},
      {"best_iteration", best.iteration},
      {"best_objective", best.objective},
      {"checks_since_best",
       best.checks_since}}.dump();
  const std::string_view point(reinterpret_cast<const char*>(best.point.data()),
                               best.point.size() * sizeof(float));
  return WriteModel(checkpoint.model, file, {{kStateSection, state}, {kBestSection, point}});
}

absl::StatusOr<Checkpoint> ReadCheckpoint(const std::string& path) {
  CHAINTAG_ASSIGN(Container container, ReadContainer(path));
  const auto read = [&]() -> absl::StatusOr<Checkpoint> {
    Checkpoint checkpoint;
    CHAINTAG_ASSIGN(checkpoint.model, ModelFrom(container));
    const Array<char> state = container.sections[kStateSection];
    if (state.empty()) return Invalid("it is a model, but does not say what job it is from");
    CHAINTAG_ASSIGN(const Json json, ParseJson({state.data(), state.size()}));
    CHAINTAG_TRY(ReadState(json, checkpoint));
    const Array<char> bytes = container.sections[kBestSection];
    const Array<float> point = bytes.As<float>(0, bytes.size() / sizeof(float));
    if (!point.empty() && point.size() != checkpoint.model.weights.TrainedCount())
      return Invalid("its best weights do not fit its model");
    checkpoint.best.point.assign(point.begin(), point.end());
    return checkpoint;
  };
  absl::StatusOr<Checkpoint> checkpoint = read();
  if (!checkpoint.ok()) return Invalid("{}: {}", path, MessageOf(checkpoint.status()));
  return checkpoint;
}

}  // namespace chaintag
