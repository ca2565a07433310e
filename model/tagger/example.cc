#include "model/tagger/example.h"

#include <fmt/ranges.h>

#include <cmath>
#include <ranges>

#include "model/core/text.h"
#include "model/corpus/json_reader.h"
#include "model/scoring/scorer.h"
#include "model/store/info_json.h"
#include "model/store/model.h"

namespace chaintag {
namespace {

// A walk along the best transitions, which prefers labels that it has not had.
std::vector<Label> VariedPath(const CompiledModel& model) {
  constexpr size_t kLength = 8;
  constexpr float kForRepeat = 2;
  const LabelSet& labels = model.info().labels;
  const Transitions& transitions = model.scorer().transitions();
  std::vector<Label> path;
  while (path.size() < kLength) {
    const Label previous = path.empty() ? LabelSet::kBoundary : path.back();
    const auto merit = [&](Label label) {
      if (!labels.Allows(previous, label)) return kForbidden;
      const auto start = std::span(model.model().weights.start);
      const float score = !path.empty()
                              ? transitions.scores()[previous * transitions.stride() + label]
                          : start.empty() ? 0
                                          : start[label];
      return score - kForRepeat * static_cast<float>(std::ranges::count(path, label));
    };
    path.push_back(
        std::ranges::max(std::views::iota(Label{0}, static_cast<Label>(labels.size())), {}, merit));
  }
  return path;
}

// For each position of the path, the rest of a strong feature's name that begins with `prefix`. A
// label that comes again takes its next strongest.
std::vector<std::string> StrongestAlong(std::span<const Label> path, const FeatureTable& table,
                                        std::string_view prefix, bool is_word) {
  constexpr size_t kLongest = 40;
  std::vector<std::pair<float, std::string>> best(path.size(), {0, "x"});
  for (size_t feature = 0; feature < table.size(); ++feature) {
    if (!prefix.empty() && table.prefixes[table.entries[feature].prefix] != prefix) continue;
    const std::string_view body = table.bodies[table.entries[feature].body];
    for (size_t at = table.Begin(feature); at < table.End(feature); ++at) {
      std::pair<float, std::string> offered{table.weights[at], ""};
      for (size_t position = 0; position < path.size(); ++position) {
        if (path[position] != table.Outcome(feature, at) || offered.first <= best[position].first)
          continue;
        if (body.empty() || body.size() > kLongest || !IsUtf8(body) ||
            (is_word && body.find_first_of(" \t\r\n") != std::string_view::npos))
          break;
        if (offered.second.empty()) offered.second = body;
        std::swap(offered, best[position]);
      }
    }
  }
  return best | std::views::values | std::ranges::to<std::vector>();
}

std::vector<std::string> CellsAlong(std::span<const Label> path, const Model& model,
                                    const Template& lines, size_t column) {
  const auto keeps_text = [](const Step& step) {
    return step.name == "nfc" || step.name == "nfkc" || step.name.ends_with("lower");
  };
  const TemplateLine* plainest = nullptr;
  for (const TemplateLine& line : lines.lines) {
    for (const Macro& macro : line.macros) {
      if (macro.column != column) continue;
      if (macro.reading == Macro::Reading::kNumber) return {path.size(), "1"};
      const bool is_plain = line.kind == FeatureKind::kState && line.macros.size() == 1 &&
                            macro.offset == 0 && macro.following.empty() &&
                            std::ranges::all_of(macro.steps, keeps_text);
      if (is_plain &&
          (plainest == nullptr || macro.steps.size() < plainest->macros[0].steps.size()))
        plainest = &line;
    }
  }
  return plainest != nullptr ? StrongestAlong(path, model.weights.states, plainest->prefix, true)
                             : std::vector<std::string>(path.size(), "x");
}

// A deviation from the mean, towards the label's weights.
std::vector<double> VectorFor(Label label, const Model& model) {
  const Weights& weights = model.weights;
  std::vector<double> vector;
  for (size_t i = 0; i < weights.vector_mean.size(); ++i) {
    const float scale = weights.vector_scale[i];
    const float step =
        scale == 0
            ? 0
            : std::copysign(1.0F, weights.vector_matrix[i * model.info.labels.size() + label]) /
                  scale;
    vector.push_back(*ParseNumber<double>(fmt::format(
        "{:.3g}", std::clamp(weights.vector_mean[i] + step, -kMaxValue / 2, kMaxValue / 2))));
  }
  return vector;
}

}  // namespace

std::string ExampleFor(const CompiledModel& compiled) {
  const Model& model = compiled.model();
  const InputSpec& input = model.info.input;
  if (const Json origin = ParseJson(model.origin).value_or(Json::object());
      origin.contains("example"))
    return origin["example"].dump();
  std::vector<Label> path = VariedPath(compiled);
  // A list of models should stay small.
  constexpr size_t kMostCells = 1'000;
  path.resize(std::clamp<size_t>(kMostCells / std::max<size_t>(input.dimension + input.columns, 1),
                                 1, path.size()));
  const Template lines = ParseTemplate(model.features.text, "").value_or(Template());
  Json json = Json::object();
  for (size_t column = 0; column < input.columns; ++column) {
    const std::vector<std::string> cells = CellsAlong(path, model, lines, column);
    if (input.TakesTextAlone()) {
      json["text"] =
          fmt::to_string(fmt::join(cells, input.tokenizer == Tokenizer::kCharacters ? "" : " "));
    } else {
      (column == 0 ? json["tokens"] : json["columns"][column - 1]) = cells;
    }
  }
  if (input.named_features) {
    for (const std::string& name : StrongestAlong(path, model.weights.states, "", false))
      json["features"].push_back(Json::array({name}));
  }
  for (size_t position = 0; input.dimension != 0 && position < path.size(); ++position)
    json["vectors"].push_back(VectorFor(path[position], model));
  return json.dump();
}

absl::StatusOr<std::string> CheckedExample(const std::string& given, const InputSpec& input) {
  if (!IsUtf8(given)) return Invalid("it is not UTF-8");
  std::string json = given.starts_with('{') ? given : Json{{"text", given}}.dump();
  Record record;
  CHAINTAG_TRY(ReadJsonLine(json, record));
  CHAINTAG_TRY(input.Check(record.sequence));
  CHAINTAG_TRY(record.sequence.CheckedLength().status());
  CHAINTAG_TRY(ParseJson(json).status());
  return json;
}

}  // namespace chaintag
