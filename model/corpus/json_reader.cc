#include "model/corpus/json_reader.h"

#include <re2/re2.h>
#include <simdjson.h>

#include <algorithm>

#include "model/core/text.h"
#include "model/corpus/json_exports.h"
#include "model/corpus/json_mending.h"
#include "model/corpus/json_options.h"
#include "model/corpus/json_writer.h"

namespace chaintag {
namespace {

// Parses `text` and calls read(object, is_mended), with a parser that the thread keeps for small
// texts.
template <class Read>
absl::Status WithObject(std::string_view text, size_t max_depth, const Read& read) {
  constexpr size_t kLargestKept = size_t{256} << 10;
  thread_local simdjson::dom::parser kept;
  simdjson::dom::parser temporary;
  simdjson::dom::parser& parser = text.size() <= kLargestKept ? kept : temporary;
  const absl::StatusOr<JsonObject> object = ParseObject(parser, text, max_depth);
  if (object.ok()) return read(*object, false);
  const std::string mended =
      absl::IsInvalidArgument(object.status()) ? MendJson(text) : std::string(text);
  if (mended == text) return object.status();
  CHAINTAG_ASSIGN(const JsonObject second, ParseObject(parser, mended, max_depth));
  return read(second, true);
}

class SequenceReader {
 public:
  // With no `keys` it reads a request's, in which an unknown member is NOT_FOUND. A file's is kept.
  SequenceReader(Record& record, size_t& name_budget, bool is_mended, const JsonKeys* keys)
      : record_(record),
        sequence_(record.sequence),
        name_budget_(name_budget),
        is_mended_(is_mended),
        keys_(keys) {}

  absl::Status Read(JsonObject object) {
    // The id comes first, so that it is echoed beside any error.
    if (JsonValue id; object["id"].get(id) == simdjson::SUCCESS) Echo("id", id);
    sequence_.columns.resize(1);
    std::vector<std::string_view> seen;
    for (const auto [key, value] : object) {
      if (key == "id") continue;
      const std::string_view name = keys_ != nullptr ? MemberFor(key, value, object) : key;
      const auto* member = std::ranges::find(kMembers, name, &Member::first);
      const bool is_known = member != kMembers.end();
      if (!is_known && keys_ == nullptr) {
        return absl::NotFoundError(
            fmt::format("a sequence has no field {}; it has id, text, tokens, columns, features, "
                        "vectors, scores, labels, allowed and weight",
                        Quoted(key)));
      }
      if (name != key || !is_known) EchoUnlessOurs(key, value);
      if (!is_known || value.is_null()) continue;
      if (std::ranges::contains(seen, name)) return Invalid("{} is given twice", name);
      seen.push_back(name);
      if (is_mended_) CHAINTAG_TRY(At(name, CheckNotMended(simdjson::minify(value))));
      CHAINTAG_TRY(At(name == key ? name : Quoted(key), (this->*member->second)(value)));
    }
    const auto is_input = [](std::string_view key) {
      return key == "text" || key == "tokens" || key == "features" || key == "vectors" ||
             key == "scores";
    };
    if (std::ranges::any_of(seen, is_input)) return absl::OkStatus();
    const std::optional<std::string_view> nested =
        keys_ != nullptr ? FindNestedText(object, keys_->text) : std::nullopt;
    if (!nested) {
      return Invalid(
          "a sequence needs text, tokens, features or vectors{}",
          keys_ != nullptr ? ". To name their key, see --text-column and --token-column" : "");
    }
    sequence_.text = sequence_.storage.Keep(*nested);
    return is_mended_ ? CheckNotMended(*nested) : absl::OkStatus();
  }

 private:
  // The name that a file's key has in our own form, or none.
  std::string_view MemberFor(std::string_view key, JsonValue value, JsonObject object) const {
    if (key == keys_->tokens && value.is_array()) {
      // Beside raw text, Prodigy's and spaCy's tokens only repeat it.
      return value.at(0).is_object() && object[keys_->text].is_string() ? "" : "tokens";
    }
    if (key == keys_->labels)
      return HoldsSpans(value) || (value.is_object() && key != "labels") ? "" : "labels";
    if (key == keys_->text) return "text";
    // Other tools have scores of their own, for a whole text or a number a token.
    if (key == "scores" && !value.at(0).is_array()) return "";
    const bool is_replaced = (key == "labels" && keys_->labels != key) ||
                             (key == "text" && keys_->text != key) ||
                             (key == "tokens" && keys_->tokens != key);
    return is_replaced ? "" : key;
  }

  void Echo(std::string_view key, JsonValue value) {
    std::string member;
    AppendJsonString(key, member);
    member.append(":").append(simdjson::minify(value)).append(",");
    record_.echo += is_mended_ ? UnmendJson(member) : member;
  }

  void EchoUnlessOurs(std::string_view key, JsonValue value) {
    if (!IsResultField(key) && key != "labels" && key != "tokens") Echo(key, value);
  }

  absl::Status AddStrings(JsonValue json, std::vector<std::string_view>& strings) {
    CHAINTAG_ASSIGN(const JsonArray array, As<JsonArray>(json, "a list of strings"));
    for (const JsonValue item : array) {
      CHAINTAG_ASSIGN(const std::string_view text, As<std::string_view>(item, "a string"));
      strings.push_back(sequence_.storage.Keep(text));
    }
    return absl::OkStatus();
  }

  absl::Status ReadText(JsonValue json) {
    CHAINTAG_ASSIGN(const std::string_view text, As<std::string_view>(json, "a string"));
    sequence_.text = sequence_.storage.Keep(text);
    return absl::OkStatus();
  }

  absl::Status ReadTokens(JsonValue json) {
    if (keys_ == nullptr || !json.at(0).is_object()) return AddStrings(json, sequence_.columns[0]);
    // spaCy 2 has an object for each, in which a hyphen is an unknown label.
    const std::string_view layer = keys_->labels != "labels"       ? std::string_view(keys_->labels)
                                   : json.at(0)["ner"].is_string() ? "ner"
                                                                   : "tag";
    CHAINTAG_ASSIGN(const JsonArray tokens, As<JsonArray>(json, "a list"));
    for (const JsonValue token : tokens) {
      std::string_view text;
      if (token["orth"].get(text) != simdjson::SUCCESS)
        return Invalid("expected a string for each");
      sequence_.columns[0].push_back(sequence_.storage.Keep(text));
      if (token[layer].get(text) == simdjson::SUCCESS && text != "-")
        sequence_.labels.items.push_back(sequence_.storage.Keep(text));
      sequence_.labels.EndList();
    }
    return absl::OkStatus();
  }

  absl::Status ReadColumns(JsonValue json) {
    CHAINTAG_ASSIGN(const JsonArray columns, As<JsonArray>(json, "a list of columns"));
    for (const JsonValue column : columns)
      CHAINTAG_TRY(AddStrings(column, sequence_.columns.emplace_back()));
    return absl::OkStatus();
  }

  absl::Status AddFeature(std::string_view last_part, double value) {
    const size_t size = prefix_.size();
    prefix_ += last_part;
    if (prefix_.size() > name_budget_)
      return TooLarge("nested names swell to many times the size of the JSON; shorten the keys");
    name_budget_ -= prefix_.size();
    sequence_.features.items.push_back({sequence_.storage.Keep(prefix_), Narrow(value)});
    prefix_.resize(size);
    return absl::OkStatus();
  }

  // By python-crfsuite's rules: a string, list or object goes on from its key and a colon.
  absl::Status AddFeatures(JsonValue json) {
    if (json.is_string()) return AddFeature(json.get_string().value_unsafe(), 1);
    if (JsonArray names; json.get(names) == simdjson::SUCCESS) {
      for (const JsonValue item : names) {
        CHAINTAG_ASSIGN(const std::string_view name, As<std::string_view>(item, "a string"));
        CHAINTAG_TRY(AddFeature(name, 1));
      }
      return absl::OkStatus();
    }
    CHAINTAG_ASSIGN(const JsonObject object,
                    As<JsonObject>(json, "a string, number, boolean, list or object"));
    for (const auto [key, value] : object) {
      if (value.is_number()) {
        CHAINTAG_TRY(AddFeature(key, value.get_double().value_unsafe()));
      } else if (value.is_bool()) {
        CHAINTAG_TRY(AddFeature(key, value.get_bool().value_unsafe() ? 1 : 0));
      } else {
        const size_t size = prefix_.size();
        (prefix_ += key) += ':';
        if (absl::Status status = AddFeatures(value); !status.ok()) return At(Quoted(key), status);
        prefix_.resize(size);
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadFeatures(JsonValue json) {
    CHAINTAG_ASSIGN(const JsonArray positions,
                    As<JsonArray>(json, "a list with an object for each position"));
    for (const JsonValue position : positions) {
      if (!position.is_object() && !position.is_array())
        return As<JsonObject>(position, "an object or a list for each position").status();
      CHAINTAG_TRY(AddFeatures(position));
      sequence_.features.EndList();
    }
    return absl::OkStatus();
  }

  static absl::Status ReadRows(JsonValue json, std::vector<float>& numbers, size_t& width) {
    CHAINTAG_ASSIGN(const JsonArray rows,
                    As<JsonArray>(json, "a list of numbers for each position"));
    size_t position = 0;
    for (const JsonValue item : rows) {
      CHAINTAG_ASSIGN(const JsonArray row, As<JsonArray>(item, "a list of numbers"));
      for (const JsonValue element : row) {
        double number = 0;
        if (element.get(number) != simdjson::SUCCESS)
          return As<double>(element, "a number").status();
        numbers.push_back(Narrow(number));
      }
      if (position == 0) width = row.size();
      if (row.size() == 0) return Invalid("the one at position {} is empty", position);
      if (row.size() != width)
        return Invalid("the one at position {} has {}, but the first has {}", position,
                       Counted(row.size(), "number"), width);
      ++position;
    }
    return absl::OkStatus();
  }

  absl::Status ReadVectors(JsonValue json) {
    return ReadRows(json, sequence_.vectors, sequence_.dimension);
  }
  absl::Status ReadScores(JsonValue json) {
    return ReadRows(json, sequence_.scores, sequence_.score_width);
  }

  // Each entry is null, a label, or a list of labels.
  absl::Status AddLabelLists(JsonValue json, Ragged<std::string_view>& lists) {
    CHAINTAG_ASSIGN(const JsonArray entries,
                    As<JsonArray>(json, "a list with an entry for each position"));
    for (const JsonValue entry : entries) {
      if (entry.is_array()) {
        const size_t before = lists.items.size();
        CHAINTAG_TRY(AddStrings(entry, lists.items));
        if (lists.items.size() == before)
          return Invalid(
              "the list at position {} is empty, so no path meets it; null means any label",
              lists.size());
      } else if (int64_t number = 0; keys_ != nullptr && entry.get(number) == simdjson::SUCCESS) {
        // Hugging Face's -100 and -1 are positions with no label.
        if (number >= 0) lists.items.push_back(sequence_.storage.Keep(fmt::to_string(number)));
      } else if (!entry.is_null()) {
        CHAINTAG_ASSIGN(const std::string_view label,
                        As<std::string_view>(entry, "a string, a list of strings or null"));
        lists.items.push_back(sequence_.storage.Keep(label));
      }
      lists.EndList();
    }
    return absl::OkStatus();
  }

  absl::Status ReadLabels(JsonValue json) { return AddLabelLists(json, sequence_.labels); }
  absl::Status ReadAllowed(JsonValue json) { return AddLabelLists(json, sequence_.allowed); }

  absl::Status ReadWeight(JsonValue json) {
    CHAINTAG_ASSIGN(sequence_.weight, As<double>(json, "a number"));
    return absl::OkStatus();
  }

  using Member = std::pair<std::string_view, absl::Status (SequenceReader::*)(JsonValue)>;
  static constexpr std::array<Member, 9> kMembers{{{"text", &SequenceReader::ReadText},
                                                   {"tokens", &SequenceReader::ReadTokens},
                                                   {"columns", &SequenceReader::ReadColumns},
                                                   {"features", &SequenceReader::ReadFeatures},
                                                   {"vectors", &SequenceReader::ReadVectors},
                                                   {"scores", &SequenceReader::ReadScores},
                                                   {"labels", &SequenceReader::ReadLabels},
                                                   {"allowed", &SequenceReader::ReadAllowed},
                                                   {"weight", &SequenceReader::ReadWeight}}};

  Record& record_;
  Sequence& sequence_;
  size_t& name_budget_;
  const bool is_mended_;
  const JsonKeys* const keys_;
  std::string prefix_;
};

absl::Status ReadSequences(JsonValue json, size_t max_sequences, size_t name_budget, bool is_mended,
                           std::vector<Record>& records) {
  CHAINTAG_ASSIGN(const JsonArray sequences, As<JsonArray>(json, "a list of sequences"));
  if (sequences.size() > max_sequences) return TooManySequences(sequences.size(), max_sequences);
  records.resize(sequences.size());
  auto record = records.begin();
  for (const JsonValue item : sequences) {
    record->Clear();
    record->is_sequence = true;
    const absl::StatusOr<JsonObject> object =
        As<JsonObject>(item, "an object, such as {\"text\": \"...\"}");
    record->status = object.ok()
                         ? SequenceReader(*record, name_budget, is_mended, nullptr).Read(*object)
                         : object.status();
    if (absl::IsNotFound(record->status))
      return absl::InvalidArgumentError(record->status.message());
    ++record;
  }
  return absl::OkStatus();
}

// spaCy's ["text", {"entities": ...}] becomes one object.
std::string ObjectOfPair(std::string_view json) {
  static const RE2 kPair(R"re((?s)\[\s*("(?:[^"\\]|\\.)*")\s*,\s*\{(.*\})\s*\])re");
  re2::StringPiece text;
  re2::StringPiece members;
  if (!RE2::FullMatch({json.data(), json.size()}, kPair, &text, &members)) return std::string(json);
  return fmt::format(R"({{"text":{},{})", std::string(text), std::string(members));
}

}  // namespace

absl::StatusOr<JsonObject> ParseObject(simdjson::dom::parser& parser, std::string_view text,
                                       size_t max_depth) {
  if (constexpr std::string_view kMark = "\uFEFF"; text.starts_with(kMark))
    text.remove_prefix(kMark.size());
  // The parser counts the document itself as a level.
  if ((parser.max_depth() != max_depth + 1 || parser.capacity() < text.size()) &&
      parser.allocate(text.size(), max_depth + 1) != simdjson::SUCCESS) {
    throw std::bad_alloc();
  }
  JsonObject object;
  switch (const simdjson::error_code error = parser.parse(text.data(), text.size()).get(object)) {
    case simdjson::SUCCESS:
      return object;
    case simdjson::DEPTH_ERROR:
      return TooLarge("the JSON is nested deeper than the limit of {}", max_depth);
    case simdjson::INCORRECT_TYPE:
      return Invalid("the JSON must be an object, in braces");
    default: {
      const bool not_finite = text.contains("NaN") || text.contains("Infinity");
      return Invalid("not valid JSON: {}", not_finite ? "NaN and Infinity are not usable numbers"
                                                      : simdjson::error_message(error));
    }
  }
}

absl::Status ReadJsonLine(std::string_view line, Record& record) {
  static const JsonKeys kOwnKeys;
  return ReadJsonData(line, kOwnKeys, std::nullopt, record);
}

absl::StatusOr<JsonKeys> FindJsonKeys(std::string_view json, const DataOptions& options,
                                      const Purpose& purpose) {
  absl::StatusOr<JsonKeys> keys = JsonKeys();
  WithObject(json, kDefaultJsonDepth, [&](JsonObject object, bool /*is_mended*/) {
    return (keys = FindKeys(object, options, purpose)).status();
  }).IgnoreError();
  return keys;
}

absl::Status ReadJsonData(std::string_view json, const JsonKeys& keys,
                          const std::optional<Placing>& placing, Record& record) {
  size_t name_budget = MostNameBytes(json.size());
  const auto read = [&](JsonObject object, bool is_mended) -> absl::Status {
    if (placing && IsUnusable(object)) {
      record.is_sequence = false;
      record.skipped = 1;
      return absl::OkStatus();
    }
    CHAINTAG_TRY(SequenceReader(record, name_budget, is_mended, &keys).Read(object));
    Sequence& sequence = record.sequence;
    // Labelled tokens may say what text they came from.
    if (sequence.Width() != 0 && !sequence.labels.empty())
      record.clues.text = std::exchange(sequence.text, std::nullopt);
    if (!placing || !sequence.text || !sequence.labels.empty()) return absl::OkStatus();
    CHAINTAG_ASSIGN(auto written, ReadSpans(object, keys.labels, sequence.storage));
    if (!written) return absl::OkStatus();
    sequence.columns[0].clear();
    CHAINTAG_ASSIGN(record.spans, PlaceSpans(*sequence.text, *std::move(written), *placing));
    return absl::OkStatus();
  };
  return json.starts_with('[') ? WithObject(ObjectOfPair(json), kDefaultJsonDepth, read)
                               : WithObject(json, kDefaultJsonDepth, read);
}

absl::Status ReadJsonRequest(std::string_view body, size_t max_depth, size_t max_sequences,
                             JsonRequest& request) {
  return WithObject(body, max_depth, [&](JsonObject object, bool is_mended) {
    bool has_sequences = false;
    for (const auto [key, value] : object) {
      absl::Status status;
      if (key == "sequences") {
        has_sequences = true;
        status = ReadSequences(value, max_sequences, MostNameBytes(body.size()), is_mended,
                               request.records);
      } else if (key != "model" && key != "version" && key != "options") {
        return Invalid("a request has no field {}; it has model, version, sequences and options",
                       Quoted(key));
      } else if (key == "version" && value.is_uint64()) {
        request.version = simdjson::minify(value);
      } else if (!value.is_null() && key == "options") {
        status = ReadJsonOptions(value, request.options);
      } else if (!value.is_null()) {
        const absl::StatusOr<std::string_view> text = As<std::string_view>(value, "a string");
        (key == "model" ? request.model : request.version) = text.value_or("");
        status = text.status();
      }
      CHAINTAG_TRY(At(key, status));
    }
    return has_sequences ? absl::OkStatus()
                         : Invalid(R"(a request needs "sequences", such as [{{"text": "..."}}])");
  });
}

}  // namespace chaintag
