#include "model/corpus/json_exports.h"

#include "model/core/text.h"
#include "model/corpus/column_roles.h"

namespace chaintag {
namespace {

template <class T>
std::optional<T> Found(simdjson::simdjson_result<JsonValue> json) {
  T value{};
  return std::move(json).get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

// Under the first of these that it has.
template <class T>
std::optional<T> FoundUnder(JsonValue json, std::initializer_list<const char*> pointers) {
  for (const char* pointer : pointers) {
    if (const std::optional<T> value = Found<T>(json.at_pointer(pointer))) return value;
  }
  return std::nullopt;
}

// Label Studio's, under the name of the control that gave them. A taxonomy has a path for each.
std::optional<JsonArray> StudioLabelsOf(JsonValue json) {
  return FoundUnder<JsonArray>(json,
                               {"/labels", "/hypertextlabels", "/paragraphlabels", "/taxonomy"});
}

absl::Status AddSpan(JsonValue json, Arena& storage, std::vector<WrittenSpan>& spans) {
  const auto start = FoundUnder<uint64_t>(json, {"/0", "/start_offset", "/start"});
  const auto end = FoundUnder<uint64_t>(json, {"/1", "/end_offset", "/end"});
  const auto add = [&](std::optional<std::string_view> type) {
    if (!start || !end || !type)
      return Invalid(R"(expected a span such as [0, 3, "PER"], but found {})",
                     Quoted(simdjson::minify(json)));
    spans.push_back({*start, *end, storage.Keep(TrimSpace(*type)),
                     storage.Keep(Found<std::string_view>(json["text"]).value_or(""))});
    return absl::OkStatus();
  };
  if (const std::optional<JsonArray> labels = StudioLabelsOf(json); labels && labels->size() != 0) {
    for (const JsonValue label : *labels) {
      const std::optional<JsonArray> path = FoundUnder<JsonArray>(label, {""});
      CHAINTAG_TRY(add(path ? Found<std::string_view>(path->at(path->size() - 1))
                            : FoundUnder<std::string_view>(label, {""})));
    }
    return absl::OkStatus();
  }
  // doccano once gave a label's number.
  if (const auto number = Found<uint64_t>(json["label"])) return add(fmt::to_string(*number));
  return add(FoundUnder<std::string_view>(json, {"/2", "/label", "/type"}));
}

// Label Studio's list of them, which was once called completions.
std::optional<JsonArray> AnnotationsOf(JsonObject task) {
  if (!Found<JsonObject>(task["data"])) return std::nullopt;
  return Found<JsonArray>(task["annotations"]).or_else([&] {
    return Found<JsonArray>(task["completions"]);
  });
}

// The results of the one that is marked as the truth, or else of the last.
std::optional<JsonArray> BestResults(JsonArray annotations) {
  std::optional<JsonArray> best;
  for (const JsonValue annotation : annotations) {
    if (Found<bool>(annotation["was_cancelled"]) == true) continue;
    best = Found<JsonArray>(annotation["result"]);
    if (Found<bool>(annotation["ground_truth"]) == true) break;
  }
  return best;
}

}  // namespace

absl::StatusOr<JsonKeys> FindKeys(JsonObject first, const DataOptions& options,
                                  const Purpose& purpose) {
  std::vector<std::string> all;
  std::vector<std::string> lists;
  for (const auto [key, value] : first) {
    all.emplace_back(key);
    if (value.is_array()) lists.emplace_back(key);
  }
  JsonKeys keys;
  const auto choose = [&](std::string_view flag, const std::string& named,
                          const std::string& remembered, ColumnRole role, std::string& key) {
    const bool is_named = !named.empty() && !ParseColumnNumber(named);
    if (is_named && !FindColumn(named, all) && !first["data"].is_object() &&
        (role != ColumnRole::kLabel || (purpose.needs_labels && !first[keys.text].is_string())))
      return Invalid("{} is {}, but the keys are {}", flag, Quoted(named), ListColumns(all));
    if (!named.empty()) {
      key = is_named && FindColumn(named, all) ? all[*FindColumn(named, all)] : named;
    } else if (std::ranges::contains(lists, remembered)) {
      key = remembered;
    } else if (const std::optional<size_t> usual = UsualColumn(role, lists);
               usual && role != ColumnRole::kText) {
      key = lists[*usual];
    }
    return absl::OkStatus();
  };
  const InputSpec* known = purpose.KnownInput();
  CHAINTAG_TRY(choose("--token-column", options.token_column,
                      known != nullptr ? known->token_column : "", ColumnRole::kToken,
                      keys.tokens));
  CHAINTAG_TRY(choose("--text-column", options.text_column, "", ColumnRole::kText, keys.text));
  // The project's own form has `labels`, and beside text `label` is doccano's spans.
  if (!options.label_column.empty() || std::ranges::contains(lists, keys.tokens))
    CHAINTAG_TRY(choose("--label-column", options.label_column, purpose.UsualLabelColumn(),
                        ColumnRole::kLabel, keys.labels));
  return keys;
}

std::optional<std::string_view> FindNestedText(JsonObject object, std::string_view key) {
  const std::optional<JsonObject> data = Found<JsonObject>(object["data"]);
  if (!data) return Found<std::string_view>(object["data"]);
  if (const auto text = Found<std::string_view>((*data)[key])) return text;
  std::optional<std::string_view> only;
  for (const auto [name, value] : *data) {
    if (value.is_string() && std::exchange(only, value.get_string().value_unsafe()))
      return std::nullopt;
  }
  return only;
}

bool HoldsSpans(JsonValue json) {
  const std::optional<JsonValue> first = Found<JsonValue>(json.at(0));
  return first && (first->is_object() || (first->at(0).is_number() && first->at(2).is_string()));
}

absl::StatusOr<std::optional<std::vector<WrittenSpan>>> ReadSpans(JsonObject object,
                                                                  std::string_view key,
                                                                  Arena& storage) {
  std::optional<std::vector<WrittenSpan>> spans;
  if (const std::optional<JsonArray> results = AnnotationsOf(object).and_then(BestResults)) {
    spans.emplace();
    // The others are relations, choices for the whole text, and more about the last region.
    std::optional<std::string_view> last_region;
    for (const JsonValue result : *results) {
      const std::optional<JsonValue> value = Found<JsonValue>(result["value"]);
      if (!value || !StudioLabelsOf(*value)) continue;
      const std::optional<std::string_view> region = Found<std::string_view>(result["id"]);
      const bool is_aside =
          (*value)["taxonomy"].is_array() &&
          (!Found<JsonValue>((*value)["start"]) || (region && region == last_region));
      if (!is_aside) CHAINTAG_TRY(AddSpan(*value, storage, *spans));
      last_region = region;
    }
    return spans;
  }
  // Prodigy leaves out an empty list, as does Label Studio's short form.
  if (object["answer"].is_string() || object["annotation_id"].is_number()) spans.emplace();
  std::vector<std::string_view> names{key,     "label", "labels",     "entities",
                                      "spans", "ents",  "annotations"};
  // There, they have the name of a field of the user's own.
  for (const auto [name, value] : object) {
    if (value.at_pointer("/0/labels").is_array()) names.push_back(name);
  }
  for (const std::string_view name : names) {
    // spaCy has groups of spans, of which this is the usual one.
    const std::optional<JsonArray> list =
        Found<JsonArray>(object[name].is_object() ? object[name]["sc"] : object[name]);
    if (!list) continue;
    spans.emplace();
    for (const JsonValue item : *list) CHAINTAG_TRY(At(name, AddSpan(item, storage, *spans)));
    if (!spans->empty()) break;
  }
  return spans;
}

bool IsUnusable(JsonObject object) {
  const std::optional<std::string_view> answer = Found<std::string_view>(object["answer"]);
  const std::optional<JsonArray> annotations = AnnotationsOf(object);
  return answer == "reject" || answer == "ignore" || (annotations && !BestResults(*annotations));
}

}  // namespace chaintag
