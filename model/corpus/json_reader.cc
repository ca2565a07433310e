#include "model/corpus/json_reader.h"

#include <simdjson.h>

#include <algorithm>

#include "model/core/text.h"
#include "model/corpus/json_values.h"
#include "model/corpus/json_writer.h"

namespace chaintag {
namespace {

// Parses `text` and hands its object to `read`, with a parser that the thread keeps for small
// texts.
template <class Read>
absl::Status WithObject(std::string_view text, size_t max_depth, const Read& read) {
  constexpr size_t kLargestKept = size_t{256} << 10;
  thread_local simdjson::dom::parser kept;
  simdjson::dom::parser temporary;
  CHAINTAG_ASSIGN(const JsonObject object,
                  ParseObject(text.size() <= kLargestKept ? kept : temporary, text, max_depth));
  return read(object);
}

// Whether a list's first entry is [start, end, type], or an object that says the same.
bool HoldsSpans(JsonValue json) {
  JsonValue first;
  return json.is_array() && json.at(0).get(first) == simdjson::SUCCESS &&
         (first.is_object() || (first.is_array() && first.at(0).is_number()));
}

absl::StatusOr<WrittenSpan> ReadSpan(JsonValue json, Arena& storage) {
  WrittenSpan span{};
  const auto part = [&](size_t index, const char* key) {
    return json.is_array() ? json.at(index) : json[key];
  };
  if (part(0, "start_offset").get(span.start) != simdjson::SUCCESS ||
      part(1, "end_offset").get(span.end) != simdjson::SUCCESS ||
      part(2, "label").get(span.type) != simdjson::SUCCESS) {
    return Invalid(R"(expected a span such as [0, 3, "PER"], but found {})",
                   Quoted(simdjson::minify(json)));
  }
  span.type = storage.Keep(TrimSpace(span.type));
  return span;
}

// doccano's versions and kinds of project have had each of these names for them.
absl::Status ReadSpans(JsonObject object, int file_evidence, Record& record) {
  std::vector<WrittenSpan> written;
  bool is_given = false;
  for (const char* key : {"label", "labels", "entities"}) {
    JsonArray list;
    if (!written.empty() || object[key].get(list) != simdjson::SUCCESS) continue;
    is_given = true;
    for (const JsonValue item : list) {
      const absl::StatusOr<WrittenSpan> span = ReadSpan(item, record.sequence.storage);
      CHAINTAG_TRY(At(key, span.status()));
      written.push_back(*span);
    }
  }
  if (!is_given) return absl::OkStatus();
  CHAINTAG_ASSIGN(record.spans,
                  PlaceSpans(*record.sequence.text, std::move(written), file_evidence));
  return absl::OkStatus();
}

class SequenceReader {
 public:
  SequenceReader(Record& record, size_t& name_budget)
      : record_(record), sequence_(record.sequence), name_budget_(name_budget) {}

  // An unknown member that is not kept is NOT_FOUND.
  absl::Status Read(JsonObject object, bool keep_unknown) {
    // The id comes first, so that it is echoed beside any error.
    if (JsonValue id; object["id"].get(id) == simdjson::SUCCESS) Echo("id", id);
    sequence_.columns.resize(1);
    std::vector<std::string_view> seen;
    for (const auto [key, value] : object) {
      if (key == "id") continue;
      const auto* member =
          std::find_if(kMembers.begin(), kMembers.end(),
                       [key = key](const Member& known) { return known.first == key; });
      if (member == kMembers.end()) {
        if (!keep_unknown) {
          return absl::NotFoundError(
              fmt::format("a sequence has no field {}; it has id, text, tokens, columns, features, "
                          "vectors, labels, allowed and weight",
                          Quoted(key)));
        }
        if (!IsResultField(key)) Echo(key, value);
      } else if (!value.is_null() && !(keep_unknown && key == "labels" && HoldsSpans(value))) {
        if (std::find(seen.begin(), seen.end(), key) != seen.end())
          return Invalid("{} is given twice", key);
        seen.push_back(key);
        CHAINTAG_TRY(At(key, (this->*member->second)(value)));
      }
    }
    const auto is_input = [](std::string_view key) {
      return key == "text" || key == "tokens" || key == "features" || key == "vectors";
    };
    if (std::none_of(seen.begin(), seen.end(), is_input))
      return Invalid("a sequence needs text, tokens, features or vectors");
    return absl::OkStatus();
  }

 private:
  void Echo(std::string_view key, JsonValue value) {
    AppendJsonString(key, record_.echo);
    record_.echo.append(":").append(simdjson::minify(value)).append(",");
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

  absl::Status ReadTokens(JsonValue json) { return AddStrings(json, sequence_.columns[0]); }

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

  absl::Status ReadVectors(JsonValue json) {
    CHAINTAG_ASSIGN(const JsonArray vectors, As<JsonArray>(json, "a list of vectors"));
    size_t position = 0;
    for (const JsonValue item : vectors) {
      CHAINTAG_ASSIGN(const JsonArray vector, As<JsonArray>(item, "a list of numbers"));
      for (const JsonValue element : vector) {
        double number = 0;
        if (element.get(number) != simdjson::SUCCESS)
          return As<double>(element, "a number").status();
        sequence_.vectors.push_back(Narrow(number));
      }
      if (position == 0) sequence_.dimension = vector.size();
      if (vector.size() == 0) return Invalid("the one at position {} is empty", position);
      if (vector.size() != sequence_.dimension) {
        return Invalid("the one at position {} has {}, but the first has {}", position,
                       Counted(vector.size(), "number"), sequence_.dimension);
      }
      ++position;
    }
    return absl::OkStatus();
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
  static constexpr std::array<Member, 8> kMembers{{{"text", &SequenceReader::ReadText},
                                                   {"tokens", &SequenceReader::ReadTokens},
                                                   {"columns", &SequenceReader::ReadColumns},
                                                   {"features", &SequenceReader::ReadFeatures},
                                                   {"vectors", &SequenceReader::ReadVectors},
                                                   {"labels", &SequenceReader::ReadLabels},
                                                   {"allowed", &SequenceReader::ReadAllowed},
                                                   {"weight", &SequenceReader::ReadWeight}}};

  Record& record_;
  Sequence& sequence_;
  size_t& name_budget_;
  std::string prefix_;
};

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

absl::Status ReadOption(std::string_view key, JsonValue value, Options& options) {
  std::optional<absl::Status> status;
  EachOption(options, [&](std::string_view name, auto& option, std::string_view /*help*/) {
    if (name == key) status = value.is_null() ? absl::OkStatus() : At(key, Assign(value, option));
  });
  return status ? *status : Invalid("there is no option {}", Quoted(key));
}

absl::Status ReadOptions(JsonValue json, Options& options) {
  CHAINTAG_ASSIGN(const JsonObject object, As<JsonObject>(json, "an object"));
  for (const auto [key, value] : object) CHAINTAG_TRY(ReadOption(key, value, options));
  return absl::OkStatus();
}

absl::Status ReadSequences(JsonValue json, size_t max_sequences, size_t name_budget,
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
    record->status =
        object.ok() ? SequenceReader(*record, name_budget).Read(*object, false) : object.status();
    if (absl::IsNotFound(record->status))
      return absl::InvalidArgumentError(record->status.message());
    ++record;
  }
  return absl::OkStatus();
}

// Reads a line's sequence into the record, and then hands its object to `read_more`.
template <class Read>
absl::Status WithLine(std::string_view line, Record& record, const Read& read_more) {
  if (line == "[" || line == "{")
    return Invalid(
        "the JSON is spread over lines, but each sequence must be one object on one line");
  size_t name_budget = MostNameBytes(line.size());
  return WithObject(line, kDefaultJsonDepth, [&](JsonObject object) {
    CHAINTAG_TRY(SequenceReader(record, name_budget).Read(object, true));
    Sequence& sequence = record.sequence;
    // Labelled tokens may say what text they came from.
    if (sequence.Width() != 0 && !sequence.labels.empty())
      record.clues.text = std::exchange(sequence.text, std::nullopt);
    return read_more(object);
  });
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
      const bool not_finite = text.find("NaN") != std::string_view::npos ||
                              text.find("Infinity") != std::string_view::npos;
      return Invalid("not valid JSON: {}", not_finite ? "NaN and Infinity are not usable numbers"
                                                      : simdjson::error_message(error));
    }
  }
}

absl::Status ReadJsonLine(std::string_view line, Record& record) {
  return WithLine(line, record, [](JsonObject /*object*/) { return absl::OkStatus(); });
}

absl::Status ReadLabelledJsonLine(std::string_view line, int file_evidence, Record& record) {
  return WithLine(line, record, [&](JsonObject object) {
    const bool may_have_spans = record.sequence.text && record.sequence.labels.empty();
    return may_have_spans ? ReadSpans(object, file_evidence, record) : absl::OkStatus();
  });
}

absl::Status ReadJsonRequest(std::string_view body, size_t max_depth, size_t max_sequences,
                             JsonRequest& request) {
  return WithObject(body, max_depth, [&](JsonObject object) {
    bool has_sequences = false;
    for (const auto [key, value] : object) {
      absl::Status status;
      if (key == "sequences") {
        has_sequences = true;
        status = ReadSequences(value, max_sequences, MostNameBytes(body.size()), request.records);
      } else if (key != "model" && key != "version" && key != "options") {
        return Invalid("a request has no field {}; it has model, version, sequences and options",
                       Quoted(key));
      } else if (key == "version" && value.is_uint64()) {
        request.version = simdjson::minify(value);
      } else if (!value.is_null()) {
        status = key == "options" ? ReadOptions(value, request.options)
                                  : Assign(value, key == "model" ? request.model : request.version);
      }
      CHAINTAG_TRY(At(key, status));
    }
    return has_sequences ? absl::OkStatus()
                         : Invalid(R"(a request needs "sequences", such as [{{"text": "..."}}])");
  });
}

}  // namespace chaintag
