#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "model/cli/commands.h"
#include "model/core/text.h"
#include "model/features/feature_meaning.h"
#include "model/store/info_json.h"
#include "model/store/model_file.h"
#include "model/tagger/compiled_model.h"

namespace chaintag {
namespace {

// Keeps the items with the largest weights.
template <class Item>
class Strongest {
 public:
  explicit Strongest(size_t count) : count_(count) {}

  void Offer(float weight, Item item) {
    if (items_.size() == count_ && (count_ == 0 || weight <= items_.rbegin()->first)) return;
    items_.emplace(weight, item);
    if (items_.size() > count_) items_.erase(std::prev(items_.end()));
  }
  const auto& items() const { return items_; }

 private:
  size_t count_;
  std::multimap<float, Item, std::greater<>> items_;
};

Json StrongestFeatures(const CompiledModel& compiled, size_t top) {
  const Model& model = compiled.model();
  const Weights& weights = model.weights;
  const FeatureTable& table = weights.states;
  const LabelSet& labels = model.info.labels;
  // The elements of a vector are numbered after the features.
  std::vector<Strongest<size_t>> by_label(labels.size(), Strongest<size_t>(top));
  for (size_t feature = 0; feature < table.size(); ++feature) {
    for (size_t i = table.Begin(feature); i < table.End(feature); ++i)
      by_label[table.Outcome(feature, i)].Offer(table.weights[i], feature);
  }
  for (size_t i = 0; i < weights.vector_matrix.size(); ++i)
    by_label[i % labels.size()].Offer(weights.vector_matrix[i], table.size() + i / labels.size());
  Json json = Json::object();
  for (Label label = 0; label < labels.size(); ++label) {
    Json& list = json[labels[label]] = Json::array();
    for (const auto& [weight, feature] : by_label[label].items()) {
      const std::string name = feature < table.size()
                                   ? EscapeBytes(table.Name(feature))
                                   : fmt::format("(vector {})", feature - table.size());
      list.push_back(
          {{"name", name},
           {"weight", weight},
           {"meaning", feature < table.size() ? compiled.feature_meanings().Of(FeatureKind::kState,
                                                                               table.Name(feature))
                                              : name}});
    }
  }
  return json;
}

Json StrongestTransitions(const Model& model, size_t top) {
  const FeatureTable& table = model.weights.edges;
  const LabelSet& labels = model.info.labels;
  Strongest<std::pair<size_t, size_t>> strongest(top);
  for (size_t feature = 0; feature < table.size(); ++feature) {
    for (size_t i = table.Begin(feature); i < table.End(feature); ++i)
      strongest.Offer(std::abs(table.weights[i]), {feature, i});
  }
  Json json = Json::array();
  for (const auto& [size, place] : strongest.items()) {
    const uint32_t outcome = table.Outcome(place.first, place.second);
    json.push_back({{"from", labels[outcome / labels.size()]},
                    {"to", labels[outcome % labels.size()]},
                    {"name", EscapeBytes(table.Name(place.first))},
                    {"weight", table.weights[place.second]}});
  }
  return json;
}

Json JsonOf(const CompiledModel& compiled, size_t top) {
  const Model& model = compiled.model();
  Json json = InfoToJson(model.info);
  json["expects"] = model.info.input.Describe();
  json["checksum"] = ChecksumText(model);
  json["features"] = model.weights.states.size() + model.weights.edges.size();
  json["weights"] = model.weights.TrainedCount();
  json["phrases"] = compiled.phrases().all().size();
  json["bias"] = Json::object();
  for (Label label = 0; label < model.weights.bias.size(); ++label) {
    if (model.weights.bias[label] != 0)
      json["bias"][model.info.labels[label]] = model.weights.bias[label];
  }
  json["origin"] = *ParseJson(model.origin);
  json["strongest_features"] = StrongestFeatures(compiled, top);
  json["strongest_transitions"] = StrongestTransitions(model, 3 * top);
  return json;
}

std::string TextOf(const Model& model, const Json& json) {
  const auto plain = [](const Json& value) {
    return EscapeBytes(value.is_string() ? value.get<std::string>() : value.dump());
  };
  std::string text;
  const auto add = [&](std::string_view key, std::string_view value) {
    text += fmt::format("{:<15} {}\n", key, value);
  };
  const ModelInfo& info = model.info;
  add("expects", info.input.Describe());
  if (info.input.tokenizer == Tokenizer::kRegex) {
    add("splits text by", "regex:" + EscapeBytes(info.input.token_regex));
  } else if (info.input.tokenizer != Tokenizer::kNone) {
    add("splits text by", NameOf(info.input.tokenizer));
  }
  if (info.input.splits_sentences) add("sentences", "found on request");
  add("labels",
      EscapeBytes(fmt::format("{}: {}", info.labels.size(), fmt::join(info.labels.names(), " "))));
  add("scheme",
      fmt::format("{}{}", NameOf(info.labels.scheme()), info.scheme_enforced ? ", enforced" : ""));
  if (json["phrases"] != 0) add("phrases", plain(json["phrases"]));
  for (const char* key : {"features", "weights", "checksum"}) add(key, plain(json[key]));
  for (const auto& [label, amount] : json["bias"].items())
    add("bias", EscapeBytes(label) + ' ' + plain(amount));
  text += "\nHow it was made\n";
  for (const auto& [key, value] : json["origin"].items())
    add("  " + EscapeBytes(key), plain(value));
  text += "\nStrongest transitions\n";
  for (const Json& edge : json["strongest_transitions"]) {
    text += fmt::format("{:>9.3f}  {} -> {}  {}\n", edge["weight"].get<float>(),
                        plain(edge["from"]), plain(edge["to"]), edge["name"].get<std::string>());
  }
  for (const auto& [label, features] : json["strongest_features"].items()) {
    text += fmt::format("\nStrongest features for {}\n", EscapeBytes(label));
    for (const Json& feature : features)
      text += fmt::format(
          "{:>9.3f}  {:<32} {}\n", feature["weight"].get<float>(),
          feature["name"].get<std::string>(),
          feature["meaning"] == feature["name"] ? "" : feature["meaning"].get<std::string>());
  }
  return text;
}

}  // namespace

absl::Status InspectCommand::Run() const {
  CHAINTAG_ASSIGN(const auto compiled, CompiledModel::Load(model));
  if (template_only) return WriteOutput("", compiled->model().features.text);
  const Json facts = JsonOf(*compiled, top);
  return WriteOutput("", json ? facts.dump(2) + '\n' : TextOf(compiled->model(), facts));
}

}  // namespace chaintag
