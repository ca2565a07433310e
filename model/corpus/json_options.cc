#include "model/corpus/json_options.h"

namespace chaintag {
namespace {

absl::Status Assign(JsonValue json, bool& value) {
  CHAINTAG_ASSIGN(value, As<bool>(json, "true or false"));
  return absl::OkStatus();
}

absl::Status Assign(JsonValue json, uint32_t& value) {
  CHAINTAG_ASSIGN(const uint64_t count, As<uint64_t>(json, "a whole number, 0 or more"));
  value = std::min<uint64_t>(count, UINT32_MAX);
  return absl::OkStatus();
}

absl::Status Assign(JsonValue json, float& value) {
  CHAINTAG_ASSIGN(const double number, As<double>(json, "a number"));
  value = Narrow(number);
  return absl::OkStatus();
}

absl::Status Assign(JsonValue json, std::string& value) {
  CHAINTAG_ASSIGN(value, As<std::string_view>(json, "a string"));
  return absl::OkStatus();
}

absl::Status Assign(JsonValue json, Decoding& value) {
  CHAINTAG_ASSIGN(const std::string_view name, As<std::string_view>(json, "viterbi or posterior"));
  const std::optional<Decoding> decoding = FromName<Decoding>(name);
  if (!decoding) return Invalid("expected viterbi or posterior, but found {}", Quoted(name));
  value = *decoding;
  return absl::OkStatus();
}

absl::Status Assign(JsonValue json, LabelBias& bias) {
  CHAINTAG_ASSIGN(const JsonObject object, As<JsonObject>(json, "an object of labels and numbers"));
  for (const auto [label, amount] : object)
    CHAINTAG_TRY(Assign(amount, bias.emplace_back(label, 0).second));
  return absl::OkStatus();
}

// Each is a text, or an object with text and perhaps type and weight.
absl::Status Assign(JsonValue json, Phrases& phrases) {
  CHAINTAG_ASSIGN(const JsonArray items, As<JsonArray>(json, "a list of phrases"));
  std::vector<Phrase> read;
  for (const JsonValue item : items) {
    Phrase& phrase = read.emplace_back();
    if (item.is_string()) {
      CHAINTAG_TRY(Assign(item, phrase.text));
      continue;
    }
    CHAINTAG_ASSIGN(const JsonObject object,
                    As<JsonObject>(item, R"(a text, or {"text": ..., "type": ...})"));
    for (const auto [key, value] : object) {
      if (key != "text" && key != "type" && key != "weight")
        return Invalid("a phrase has no field {}; it has text, type and weight", Quoted(key));
      if (value.is_null()) continue;
      CHAINTAG_TRY(At(key, key == "weight"
                               ? Assign(value, phrase.weight.emplace())
                               : Assign(value, key == "text" ? phrase.text : phrase.type)));
    }
  }
  CHAINTAG_ASSIGN(phrases, Phrases::Create(std::move(read)));
  return absl::OkStatus();
}

absl::Status ReadOption(std::string_view key, JsonValue value, Options& options) {
  std::optional<absl::Status> status;
  EachOption(options, [&](std::string_view name, auto& option, std::string_view /*help*/) {
    if (name == key) status = value.is_null() ? absl::OkStatus() : At(key, Assign(value, option));
  });
  return status ? *status : Invalid("there is no option {}", Quoted(key));
}

}  // namespace

absl::Status ReadJsonOptions(JsonValue json, Options& options) {
  CHAINTAG_ASSIGN(const JsonObject object, As<JsonObject>(json, "an object"));
  for (const auto [key, value] : object) CHAINTAG_TRY(ReadOption(key, value, options));
  return absl::OkStatus();
}

}  // namespace chaintag
