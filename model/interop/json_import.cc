#include <absl/strings/escaping.h>

// Reads the JSON weight file. docs/model-file.md describes it.
#include <simdjson.h>

#include <algorithm>
#include <set>

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/corpus/json_values.h"
#include "model/interop/foreign_model.h"
#include "model/store/info_json.h"

namespace chaintag {
namespace {

absl::StatusOr<std::string> Unescaped(std::string_view text) {
  std::optional<std::string> bytes = UnescapeBytes(text);
  if (!bytes)
    return Invalid(R"(in {}, a backslash must be doubled, or start a byte such as \x0A)",
                   Quoted(text));
  return *std::move(bytes);
}

absl::StatusOr<std::string> ReadLines(JsonValue json) {
  CHAINTAG_ASSIGN(const JsonArray lines, As<JsonArray>(json, "a list of lines"));
  std::string text;
  for (const JsonValue item : lines) {
    CHAINTAG_ASSIGN(const std::string_view line, As<std::string_view>(item, "a string"));
    CHAINTAG_ASSIGN(const std::string bytes, Unescaped(line));
    text += bytes + '\n';
  }
  return text;
}

absl::StatusOr<Array<float>> ReadNumbers(JsonValue json) {
  CHAINTAG_ASSIGN(const JsonArray items, As<JsonArray>(json, "a list of numbers"));
  std::vector<float> numbers;
  for (const JsonValue item : items) {
    CHAINTAG_ASSIGN(const double number, As<double>(item, "a number"));
    numbers.push_back(Narrow(number));
  }
  return Array<float>(std::move(numbers));
}

template <class T>
absl::Status ReadBase64(JsonValue object, const char* key, Array<T>& array) {
  std::string_view text;
  std::string bytes;
  if (object[key].get(text) != simdjson::SUCCESS ||
      !absl::Base64Unescape({text.data(), text.size()}, &bytes))
    return Invalid("expected {} in Base64", key);
  array = Array<char>(Buffer<char>(bytes.begin(), bytes.end())).As<T>(0, bytes.size() / sizeof(T));
  return absl::OkStatus();
}

absl::StatusOr<ForeignModel> ReadWeightObject(JsonObject root, bool is_part);

class WeightReader {
 public:
  WeightReader(ForeignModel& foreign, bool is_part)
      : foreign_(foreign), model_(foreign.model), labels_(model_.info.labels), is_part_(is_part) {}

  absl::Status Read(std::string_view key, JsonValue value) {
    Weights& weights = model_.weights;
    if (key == "template") {
      CHAINTAG_ASSIGN(model_.features.text, ReadLines(value));
      return absl::OkStatus();
    }
    if (key == "word_vectors") {
      WordVectors& vectors = model_.features.vectors;
      CHAINTAG_TRY(ReadBase64(value, "slots", vectors.slots));
      CHAINTAG_TRY(ReadBase64(value, "scales", vectors.scales));
      return ReadBase64(value, "rows", vectors.rows);
    }
    if (key == "phrases") {
      CHAINTAG_ASSIGN(model_.phrases, ReadLines(value));
      return absl::OkStatus();
    }
    if (key == "chunk_rules") {
      CHAINTAG_ASSIGN(model_.splitting.chunk_rules, ReadLines(value));
      return absl::OkStatus();
    }
    for (const auto& [name, member] : kSplittingModels) {
      if (key != name || is_part_) continue;
      CHAINTAG_ASSIGN(const JsonObject object, As<JsonObject>(value, "a model's own object"));
      CHAINTAG_ASSIGN(ForeignModel part, ReadWeightObject(object, true));
      foreign_.splitting_models.emplace_back(member,
                                             std::make_unique<ForeignModel>(std::move(part)));
      return absl::OkStatus();
    }
    if (key == "lists") return ReadLists(value);
    if (key == "start") return ReadRow(value, weights.start);
    if (key == "stop") return ReadRow(value, weights.stop);
    if (key == "bias") return ReadRow(value, weights.bias);
    if (key == "transitions")
      return ReadMatrix(value, foreign_.edges.emplace_back(ForeignFeature{"B", {}}));
    if (key == "states") return ReadFeatures(value, FeatureKind::kState);
    if (key == "edges") return ReadFeatures(value, FeatureKind::kEdge);
    if (key == "vectors") return ReadVectors(value);
    return Invalid("a weight file has no such field");
  }

 private:
  // Calls use(label, value) for each member of an object whose keys are labels.
  template <class Use>
  absl::Status EachLabel(JsonValue json, const Use& use) const {
    CHAINTAG_ASSIGN(const JsonObject object,
                    As<JsonObject>(json, "an object whose keys are labels"));
    for (const auto [name, value] : object) {
      CHAINTAG_ASSIGN(const Label label, labels_.Require(name));
      CHAINTAG_TRY(use(label, value));
    }
    return absl::OkStatus();
  }

  absl::Status ReadWeights(JsonValue json, size_t first_outcome, ForeignFeature& feature) const {
    return EachLabel(json, [&](Label label, JsonValue value) {
      CHAINTAG_ASSIGN(const double weight, As<double>(value, "a number"));
      return AddWeight(first_outcome + label, weight, feature);
    });
  }

  absl::Status ReadMatrix(JsonValue json, ForeignFeature& feature) const {
    return EachLabel(json, [&](Label previous, JsonValue row) {
      return ReadWeights(row, previous * labels_.size(), feature);
    });
  }

  absl::Status ReadRow(JsonValue json, Array<float>& row) const {
    ForeignFeature feature;
    CHAINTAG_TRY(ReadWeights(json, 0, feature));
    std::vector<float> values(labels_.size());
    for (const auto& [label, weight] : feature.weights) values[label] = weight;
    row = Array<float>(std::move(values));
    return absl::OkStatus();
  }

  absl::Status ReadFeatures(JsonValue json, FeatureKind kind) {
    CHAINTAG_ASSIGN(const JsonObject object,
                    As<JsonObject>(json, "an object whose keys are features"));
    for (const auto [name, value] : object) {
      ForeignFeature& feature =
          (kind == FeatureKind::kState ? foreign_.states : foreign_.edges).emplace_back();
      CHAINTAG_ASSIGN(feature.name, Unescaped(name));
      const absl::Status status =
          kind == FeatureKind::kState ? ReadWeights(value, 0, feature) : ReadMatrix(value, feature);
      if (!status.ok()) return At(Quoted(name), status);
    }
    return absl::OkStatus();
  }

  absl::Status ReadLists(JsonValue json) {
    CHAINTAG_ASSIGN(const JsonObject lists, As<JsonObject>(json, "an object of lists"));
    for (const auto [name, lines] : lists) {
      CHAINTAG_ASSIGN(model_.features.lists[std::string(name)], ReadLines(lines));
    }
    return absl::OkStatus();
  }

  absl::Status ReadVectors(JsonValue json) {
    JsonValue mean;
    JsonValue scale;
    JsonValue rows;
    if (json["mean"].get(mean) != simdjson::SUCCESS ||
        json["scale"].get(scale) != simdjson::SUCCESS ||
        json["weights"].get(rows) != simdjson::SUCCESS) {
      return Invalid("expected an object with mean, scale and weights");
    }
    Weights& weights = model_.weights;
    CHAINTAG_ASSIGN(weights.vector_mean, ReadNumbers(mean));
    CHAINTAG_ASSIGN(weights.vector_scale, ReadNumbers(scale));
    const size_t dimension = model_.info.input.dimension = weights.vector_mean.size();
    if (dimension > kMaxDimension)
      return TooLarge("dimension {} is past the limit of {}", dimension, kMaxDimension);
    std::vector<float> matrix(dimension * labels_.size());
    CHAINTAG_TRY(EachLabel(rows, [&](Label label, JsonValue row) {
      CHAINTAG_ASSIGN(const Array<float> numbers, ReadNumbers(row));
      if (numbers.size() != dimension)
        return Invalid("{} has {}, but the mean has {}", Quoted(labels_[label]),
                       Counted(numbers.size(), "weight"), dimension);
      for (size_t i = 0; i < dimension; ++i) matrix[i * labels_.size() + label] = numbers[i];
      return absl::OkStatus();
    }));
    weights.vector_matrix = Array<float>(std::move(matrix));
    return absl::OkStatus();
  }

  ForeignModel& foreign_;
  Model& model_;
  const LabelSet& labels_;
  const bool is_part_;  // Of another model, so that it has no parts itself.
};

bool IsInfo(std::string_view key) {
  return key == "labels" || key == "scheme" || key == "scheme_enforced" || key == "input";
}

// What a file written by hand may leave unsaid.
absl::Status Complete(bool has_input, ForeignModel& foreign) {
  Model& model = foreign.model;
  CHAINTAG_ASSIGN(const Template lines, ParseTemplate(model.features.text, "template"));
  const auto is_bare = [](const TemplateLine& line) {
    return line.prefix == "B" && line.macros.empty();
  };
  const auto is_transitions = [](const ForeignFeature& feature) { return feature.name == "B"; };
  if (std::any_of(foreign.edges.begin(), foreign.edges.end(), is_transitions) &&
      std::none_of(lines.lines.begin(), lines.lines.end(), is_bare)) {
    model.features.text += "B\n";
  }
  const std::vector<std::string> lists = lines.ListNames();
  std::erase_if(model.features.lists, [&](const auto& list) {
    return !std::binary_search(lists.begin(), lists.end(), list.first);
  });
  if (has_input) return absl::OkStatus();
  InputSpec& input = model.info.input;
  input.columns = lines.Width();
  input.named_features = input.columns == 0 && input.dimension == 0;
  input.tokenizer = input.columns == 1 ? Tokenizer::kWords : Tokenizer::kNone;
  return absl::OkStatus();
}

absl::StatusOr<ForeignModel> ReadWeightObject(JsonObject root, bool is_part) {
  Json info = Json::object();
  for (const auto [key, value] : root) {
    if (!IsInfo(key)) continue;
    CHAINTAG_ASSIGN(info[std::string(key)], ParseJson(simdjson::minify(value)));
  }
  if (!info.contains("labels")) return Invalid(R"(it has no "labels", so it is no weight file)");
  ForeignModel foreign;
  CHAINTAG_ASSIGN(foreign.model.info, InfoFromJson(info));
  foreign.labels = foreign.model.info.labels.names();
  CHAINTAG_TRY(CheckLabelCount(foreign.labels.size()));
  WeightReader reader(foreign, is_part);
  std::set<std::string_view> seen;
  for (const auto [key, value] : root) {
    if (!seen.insert(key).second) return Invalid("{} is given twice", Quoted(key));
    if (!IsInfo(key)) CHAINTAG_TRY(At(Quoted(key), reader.Read(key, value)));
  }
  CHAINTAG_TRY(Complete(info.contains("input"), foreign));
  return foreign;
}

}  // namespace

absl::StatusOr<ForeignModel> ReadJsonWeights(std::string_view bytes) {
  simdjson::dom::parser parser;
  JsonObject root;
  if (const simdjson::error_code error = parser.parse(bytes.data(), bytes.size()).get(root);
      error != simdjson::SUCCESS) {
    // The slower parser says where.
    const absl::Status located = ParseJson(bytes).status();
    return absl::IsInvalidArgument(located)
               ? located
               : Invalid("not valid JSON: {}", simdjson::error_message(error));
  }
  return ReadWeightObject(root, false);
}

}  // namespace chaintag
