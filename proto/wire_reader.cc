#include "model/core/limits.h"
#include "model/core/text.h"
#include "proto/convert.h"
#include "proto/wire.h"
#include "proto/wire_fields.h"

namespace chaintag {
namespace {

using namespace wire;  // NOLINT(google-build-using-namespace)

class SequenceReader {
 public:
  SequenceReader(size_t max_positions, Sequence& sequence)
      : max_positions_(max_positions), sequence_(sequence) {}

  absl::Status Read(pbf_reader message, std::string_view& id) {
    using Fields = v1::Sequence;
    size_t width = 1;
    Widen(width);
    while (status_.ok() && message.next()) {
      switch (message.tag_and_type()) {
        case Bytes(Fields::kTokensFieldNumber):
          AddCell(message, sequence_.columns[0]);
          break;
        case Bytes(Fields::kColumnsFieldNumber):
          if (width == kMaxColumns)
            return TooLarge("the sequence has more than the limit of {} columns", kMaxColumns);
          Widen(++width);
          for (pbf_reader cells = message.get_message();
               Next(cells, v1::Column::kValuesFieldNumber);)
            AddCell(cells, sequence_.columns[width - 1]);
          break;
        case Bytes(Fields::kTextFieldNumber):
          sequence_.text = Text(message);
          break;
        case Bytes(Fields::kFeaturesFieldNumber):
          AddFeatures(message.get_message());
          break;
        case Bytes(Fields::kVectorsFieldNumber):
        case OneFloat(Fields::kVectorsFieldNumber):
          AddFloats(message, sequence_.vectors);
          break;
        case Bytes(Fields::kScoresFieldNumber):
        case OneFloat(Fields::kScoresFieldNumber):
          AddFloats(message, sequence_.scores);
          break;
        case Varint(Fields::kScoreWidthFieldNumber):
          sequence_.score_width = message.get_uint32();
          break;
        case Varint(Fields::kDimensionFieldNumber):
          sequence_.dimension = message.get_uint32();
          break;
        case Bytes(Fields::kLabelsFieldNumber):
          sequence_.labels.items.push_back(Text(message));
          EndPosition(sequence_.labels);
          break;
        case Bytes(Fields::kAllowedFieldNumber):
          for (pbf_reader labels = message.get_message();
               Next(labels, v1::Labels::kLabelsFieldNumber);)
            sequence_.allowed.items.push_back(Text(labels));
          EndPosition(sequence_.allowed);
          break;
        case Bytes(Fields::kIdFieldNumber):
          id = Text(message);
          break;
        default:
          message.skip();
      }
    }
    sequence_.columns.resize(width);
    CheckRun();
    return status_;
  }

 private:
  bool Next(pbf_reader& list, int field) {
    return status_.ok() && list.next(field, protozero::pbf_wire_type::length_delimited);
  }

  // Columns keep their memory from one sequence to the next.
  void Widen(size_t width) {
    if (sequence_.columns.size() < width) sequence_.columns.resize(width);
  }

  // Two bytes between strings are a tag and a length, both ASCII, so a run of them is checked at
  // once.
  std::string_view Text(pbf_reader& field) {
    const std::string_view text = ViewOf(field);
    if (text.data() - 2 != run_end_) {
      CheckRun();
      run_ = text.data();
    }
    run_end_ = text.data() + text.size();
    return text;
  }

  [[gnu::noinline]] void CheckRun() {
    if (run_ != run_end_ && !IsUtf8({run_, run_end_}))
      status_ = Invalid("a string of the sequence is not valid UTF-8");
  }

  void AddCell(pbf_reader& field, Column& column) {
    column.push_back(Text(field));
    if (column.size() > max_positions_) status_ = TooManyPositions(max_positions_);
  }

  template <class T>
  void EndPosition(Ragged<T>& lists) {
    lists.EndList();
    if (lists.size() > max_positions_) status_ = TooManyPositions(max_positions_);
  }

  void AddFeatures(pbf_reader message) {
    std::vector<NamedFeature>& features = sequence_.features.items;
    const size_t first = features.size();
    values_.clear();
    while (message.next()) {
      switch (message.tag_and_type()) {
        case Bytes(v1::Features::kNamesFieldNumber):
          features.push_back({Text(message)});
          break;
        case Bytes(v1::Features::kValuesFieldNumber):
        case OneFloat(v1::Features::kValuesFieldNumber):
          AddFloats(message, values_);
          break;
        default:
          message.skip();
      }
    }
    if (values_.size() == features.size() - first) {
      for (size_t i = 0; i < values_.size(); ++i) features[first + i].value = values_[i];
    } else if (!values_.empty()) {
      status_ = Invalid("position {} has {} but {}", sequence_.features.size(),
                        Counted(features.size() - first, "feature name"),
                        Counted(values_.size(), "value"));
    }
    EndPosition(sequence_.features);
  }

  const size_t max_positions_;
  Sequence& sequence_;
  absl::Status status_;
  const char* run_ = nullptr;
  const char* run_end_ = nullptr;
  std::vector<float> values_;
};

// For a sequence whose reading stopped at an error, which may come before the id.
[[gnu::noinline]] std::string_view FindId(std::string_view message) {
  std::string_view id;
  try {
    for (pbf_reader field(message.data(), message.size());
         field.next(v1::Sequence::kIdFieldNumber, protozero::pbf_wire_type::length_delimited);)
      id = ViewOf(field);
  } catch (const protozero::exception&) {
    return {};
  }
  return IsUtf8(id) ? id : "";
}

// Its strings and its lists of them.
size_t CountItems(pbf_reader sequence) {
  using Fields = v1::Sequence;
  size_t count = 0;
  for (; sequence.next(); ++count) {
    if (const uint32_t field = sequence.tag_and_type();
        field != Bytes(Fields::kColumnsFieldNumber) &&
        field != Bytes(Fields::kFeaturesFieldNumber) &&
        field != Bytes(Fields::kAllowedFieldNumber)) {
      sequence.skip();
      continue;
    }
    for (pbf_reader list = sequence.get_message(); list.next(); list.skip()) ++count;
  }
  return count;
}

}  // namespace

size_t WireSequencesSize(std::string_view message, size_t at_once) {
  // An item takes two bytes of the message at least, and is held in a vector that doubles.
  constexpr size_t kPerItem = 2 * sizeof(NamedFeature);
  constexpr size_t kWorthCounting = size_t{128} << 10;
  const size_t at_worst = message.size() / 2 * kPerItem;
  if (message.size() <= kWorthCounting) return at_worst;
  size_t total = 0;
  size_t largest = 0;
  try {
    for (pbf_reader field(message.data(), message.size()); field.next(
             v1::TagRequest::kSequencesFieldNumber, protozero::pbf_wire_type::length_delimited);) {
      const protozero::data_view sequence = field.get_view();
      const size_t items = sequence.size() <= kWorthCounting ? sequence.size() / 2
                                                             : CountItems(pbf_reader(sequence));
      total += items * kPerItem + sequence.size();
      largest = std::max(largest, items * kPerItem + sequence.size());
    }
  } catch (const protozero::exception&) {
    return at_worst;
  }
  return std::min(total, largest * at_once);
}

absl::Status ReadWireRequest(std::string_view message, size_t max_sequences, WireRequest& request) {
  using Fields = v1::TagRequest;
  // Room for a bias on every label of the largest model.
  constexpr size_t kMostOptionBytes = size_t{4} << 20;
  const auto malformed = [] { return Invalid("the message is not a valid TagRequest"); };
  request = {};
  std::string options;
  size_t count = 0;
  try {
    for (pbf_reader field(message.data(), message.size()); field.next();) {
      switch (field.tag_and_type()) {
        case Bytes(Fields::kSequencesFieldNumber):
          if (const std::string_view sequence = ViewOf(field); ++count <= max_sequences)
            request.sequences.push_back(sequence);
          break;
        case Bytes(Fields::kModelFieldNumber):
          request.model = ViewOf(field);
          break;
        case Bytes(Fields::kVersionFieldNumber):
          request.version = ViewOf(field);
          break;
        case Bytes(Fields::kOptionsFieldNumber):
          options += ViewOf(field);
          break;
        default:
          field.skip();
      }
    }
  } catch (const protozero::exception&) {
    return malformed();
  }
  if (count > max_sequences) return TooManySequences(count, max_sequences);
  if (options.size() > kMostOptionBytes)
    return Invalid(
        "the options are past the limit of {} bytes. Many phrases are best stored in the model",
        kMostOptionBytes);
  if (options.empty()) return absl::OkStatus();
  v1::Options parsed;
  return parsed.ParseFromString(options) ? FromProto(parsed, request.options) : malformed();
}

[[gnu::flatten]] absl::Status ReadWireSequence(std::string_view message, size_t max_positions,
                                               Sequence& sequence, std::string_view& id) {
  sequence.Clear();
  id = {};
  absl::Status status;
  try {
    status = SequenceReader(max_positions, sequence).Read({message.data(), message.size()}, id);
  } catch (const protozero::exception&) {
    status = Invalid("the sequence is not a valid message");
  }
  if (!status.ok()) id = FindId(message);
  return status;
}

}  // namespace chaintag
