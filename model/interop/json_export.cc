#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "model/core/text.h"
#include "model/corpus/json_writer.h"
#include "model/interop/export.h"
#include "model/store/info_json.h"

namespace chaintag {
namespace {

// Every value is followed by a comma, which closing a list or an object takes back.
class WeightWriter {
 public:
  explicit WeightWriter(const Model& model)
      : model_(model), weights_(model.weights), labels_(model.info.labels) {}

  std::string Write() && {
    out_ = "{";
    const Json info = InfoToJson(model_.info);
    for (const auto& [key, value] : info.items()) Key(key, 1) += value.dump() + ',';
    Key("template", 1);
    Lines(model_.features.text, 1);
    if (!model_.features.lists.empty()) WriteLists();
    if (model_.features.vectors.dimension() != 0) WriteWordVectors();
    if (!model_.phrases.empty()) {
      Key("phrases", 1);
      Lines(model_.phrases, 1);
    }
    for (const auto& [key, row] :
         {std::pair{"start", &weights_.start}, std::pair{"stop", &weights_.stop},
          std::pair{"bias", &weights_.bias}}) {
      if (row->empty()) continue;
      Key(key, 1) += '{';
      for (Label label = 0; label < labels_.size(); ++label) Weight(label, (*row)[label]);
      Close('}');
    }
    if (!weights_.vector_mean.empty()) WriteVectors();
    WriteEdges();
    Key("states", 1) += '{';
    for (const auto& [name, feature] : ByName(weights_.states)) {
      Key(name, 2) += '{';
      for (size_t i = weights_.states.Begin(feature); i < weights_.states.End(feature); ++i)
        Weight(weights_.states.Outcome(feature, i), weights_.states.weights[i]);
      Close('}');
    }
    Close('}', 1);
    WriteSplitting();
    out_.back() = '\n';
    return std::move(out_) + "}\n";
  }

 private:
  static std::vector<std::pair<std::string, size_t>> ByName(const FeatureTable& table) {
    std::vector<std::pair<std::string, size_t>> features;
    features.reserve(table.size());
    for (size_t feature = 0; feature < table.size(); ++feature)
      features.emplace_back(EscapeBytes(table.Name(feature)), feature);
    std::sort(features.begin(), features.end());
    return features;
  }

  // A depth of 0 stays on the line.
  void Break(size_t depth) {
    if (depth != 0) {
      (out_ += '\n').append(2 * depth, ' ');
    } else if (out_.back() == ',') {
      out_ += ' ';
    }
  }
  std::string& Key(std::string_view name, size_t depth = 0) {
    Break(depth);
    AppendJsonString(name, out_);
    return out_ += ": ";
  }
  void Close(char bracket, size_t depth = 0) {
    if (out_.back() == ',') out_.pop_back();
    Break(depth);
    (out_ += bracket) += ',';
  }
  void Weight(Label label, float weight) {
    AppendJsonNumber(weight, Key(labels_[label]));
    out_ += ',';
  }
  void Numbers(std::span<const float> numbers, size_t step) {
    out_ += '[';
    for (size_t i = 0; i < numbers.size(); i += step) {
      AppendJsonNumber(numbers[i], out_);
      out_ += ',';
    }
    Close(']');
  }
  void Lines(std::string_view text, size_t depth) {
    out_ += '[';
    while (!text.empty()) {
      Break(depth + 1);
      AppendJsonString(EscapeBytes(TakeUntil(text, '\n')), out_);
      out_ += ',';
    }
    Close(']', depth);
  }

  void WriteLists() {
    Key("lists", 1) += '{';
    for (const auto& [name, content] : model_.features.lists) {
      Key(name, 2);
      Lines(content, 2);
    }
    Close('}', 1);
  }

  void WriteWordVectors() {
    const auto bytes = [this](std::string_view key, const auto& array) {
      AppendJsonString(
          absl::Base64Escape({reinterpret_cast<const char*>(array.data()), array.size_bytes()}),
          Key(key, 2));
      out_ += ',';
    };
    const WordVectors& vectors = model_.features.vectors;
    Key("word_vectors", 1) += '{';
    bytes("slots", vectors.slots);
    bytes("scales", vectors.scales);
    bytes("rows", vectors.rows);
    Close('}', 1);
  }

  void WriteSplitting() {
    const Splitting& splitting = model_.splitting;
    if (!splitting.chunk_rules.empty()) {
      Key("chunk_rules", 1);
      Lines(splitting.chunk_rules, 1);
    }
    for (const auto& [name, member] : kSplittingModels) {
      if (!(splitting.*member)) continue;
      Key(name, 1) += absl::StrReplaceAll(ExportJson(*(splitting.*member)),
                                          {{"\n}\n", "\n  },"}, {"\n", "\n  "}});
    }
  }

  void WriteVectors() {
    Key("vectors", 1) += '{';
    Key("mean", 2);
    Numbers(weights_.vector_mean, 1);
    Key("scale", 2);
    Numbers(weights_.vector_scale, 1);
    Key("weights", 2) += '{';
    for (Label label = 0; label < labels_.size(); ++label) {
      Key(labels_[label], 3);
      Numbers(weights_.vector_matrix.subspan(label), labels_.size());
    }
    Close('}', 2);
    Close('}', 1);
  }

  void Matrix(size_t feature, size_t row_depth) {
    const FeatureTable& table = weights_.edges;
    const auto previous = [&](size_t weight) {
      return table.Outcome(feature, weight) / labels_.size();
    };
    out_ += '{';
    for (size_t i = table.Begin(feature); i < table.End(feature); ++i) {
      if (i == table.Begin(feature) || previous(i - 1) != previous(i))
        Key(labels_[previous(i)], row_depth) += '{';
      Weight(table.Outcome(feature, i) % labels_.size(), table.weights[i]);
      if (i + 1 == table.End(feature) || previous(i + 1) != previous(i)) Close('}');
    }
    Close('}', row_depth == 0 ? 0 : row_depth - 1);
  }

  void WriteEdges() {
    auto features = ByName(weights_.edges);
    const bool has_bare_line = ('\n' + model_.features.text + '\n').contains("\nB\n");
    if (has_bare_line && !features.empty() && features[0].first == "B") {
      Key("transitions", 1);
      Matrix(features[0].second, 2);
      features.erase(features.begin());
    }
    if (features.empty()) return;
    Key("edges", 1) += '{';
    for (const auto& [name, feature] : features) {
      Key(name, 2);
      Matrix(feature, 0);
    }
    Close('}', 1);
  }

  const Model& model_;
  const Weights& weights_;
  const LabelSet& labels_;
  std::string out_;
};

}  // namespace

std::string ExportJson(const Model& model) { return WeightWriter(model).Write(); }

}  // namespace chaintag
