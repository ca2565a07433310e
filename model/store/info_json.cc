#include "model/store/info_json.h"

#include "model/core/limits.h"
#include "model/core/text.h"

namespace chaintag {
namespace {

template <class Enum>
absl::StatusOr<Enum> EnumAt(const Json& json, const char* key) {
  const std::string name = json.value(key, "none");
  const std::optional<Enum> value = FromName<Enum>(name);
  if (!value) return Invalid("no {} is called {}", key, Quoted(name));
  return *value;
}

absl::StatusOr<ModelInfo> ReadInfo(const Json& json) {
  ModelInfo info;
  auto names = json.at("labels").get<std::vector<std::string>>();
  if (names.size() > kMaxLabels)
    return TooLarge("{} labels, past the limit of {}", names.size(), kMaxLabels);
  CHAINTAG_ASSIGN(const Scheme scheme, EnumAt<Scheme>(json, "scheme"));
  CHAINTAG_ASSIGN(info.labels, LabelSet::Create(std::move(names), scheme));
  info.scheme_enforced = json.value("scheme_enforced", false);
  const Json input = json.value("input", Json::object());
  InputSpec& spec = info.input;
  spec.columns = input.value("columns", spec.columns);
  spec.named_features = input.value("named_features", false);
  spec.dimension = input.value("dimension", spec.dimension);
  CHAINTAG_ASSIGN(spec.tokenizer, EnumAt<Tokenizer>(input, "tokenizer"));
  spec.ignores_extra_columns = input.value("ignores_extra_columns", false);
  spec.tab_separated = input.value("tab_separated", false);
  spec.label_column = input.value("label_column", "");
  spec.labels_among_columns = input.value("labels_among_columns", false);
  spec.token_length = input.value("token_length", 0.0);
  spec.token_regex = input.value("token_regex", "");
  spec.splits_sentences = input.value("splits_sentences", false);
  spec.token_column = input.value("token_column", "");
  spec.label_names = input.value("label_names", "");
  spec.one_word_tokens = input.value("one_word_tokens", false);
  if (spec.tokenizer != Tokenizer::kNone && spec.columns != 1)
    return Invalid("only a model of one column can have a tokenizer");
  return info;
}

}  // namespace

absl::StatusOr<Json> ParseJson(std::string_view text) {
  constexpr size_t kMostBytes = size_t{4} << 20;
  constexpr int kDeepest = 64;
  if (text.size() > kMostBytes)
    return TooLarge("the JSON is past the limit of {} MiB", kMostBytes >> 20);
  bool too_deep = false;
  const auto check_depth = [&](int depth, nlohmann::json::parse_event_t /*event*/,
                               nlohmann::json& /*value*/) {
    too_deep = too_deep || depth > kDeepest;
    return !too_deep;
  };
  try {
    // The sorted kind of object, since the ordered kind takes quadratic time over many keys.
    const nlohmann::json json = nlohmann::json::parse(text, check_depth);
    if (too_deep) return TooLarge("the JSON is nested deeper than the limit of {}", kDeepest);
    return Json(json);
  } catch (const Json::exception& error) {
    return Invalid("not valid JSON: {}",
                   EscapeBytes(std::string_view(error.what()).substr(0, 200)));
  }
}

Json InfoToJson(const ModelInfo& info) {
  const InputSpec& spec = info.input;
  Json json{{"labels", info.labels.names()},
            {"scheme", NameOf(info.labels.scheme())},
            {"scheme_enforced", info.scheme_enforced},
            {"input",
             {{"columns", spec.columns},
              {"named_features", spec.named_features},
              {"dimension", spec.dimension},
              {"tokenizer", NameOf(spec.tokenizer)},
              {"ignores_extra_columns", spec.ignores_extra_columns},
              {"tab_separated", spec.tab_separated},
              {"label_column", spec.label_column},
              {"labels_among_columns", spec.labels_among_columns},
              {"token_length", spec.token_length}}}};
  if (spec.tokenizer == Tokenizer::kRegex) json["input"]["token_regex"] = spec.token_regex;
  if (spec.splits_sentences) json["input"]["splits_sentences"] = true;
  if (!spec.token_column.empty()) json["input"]["token_column"] = spec.token_column;
  if (!spec.label_names.empty()) json["input"]["label_names"] = spec.label_names;
  if (spec.one_word_tokens) json["input"]["one_word_tokens"] = true;
  return json;
}

absl::StatusOr<ModelInfo> InfoFromJson(const Json& json) {
  try {
    return ReadInfo(json);
  } catch (const Json::exception& error) {
    return Invalid("its labels and input cannot be read: {}", error.what());
  }
}

}  // namespace chaintag
