#include "model/core/text.h"
#include "proto/convert.h"
#include "proto/wire.h"
#include "proto/wire_fields.h"

namespace chaintag {
namespace {

using namespace wire;  // NOLINT(google-build-using-namespace)

void AddNumbers(pbf_reader& field, std::vector<uint32_t>& numbers) {
  if (field.wire_type() == protozero::pbf_wire_type::varint)
    return numbers.push_back(field.get_uint32());
  for (const uint32_t number : field.get_packed_uint32()) numbers.push_back(number);
}

// Notes whether anything fails to fit, so that it can all be checked once at the end. Scratch space
// for one thread.
class ResultReader {
 public:
  bool Read(pbf_reader message, const LabelSet& labels, const Sequence& sequence, Result& result) {
    labels_ = &labels;
    fits_ = true;
    words_.clear();
    for (std::vector<uint32_t>* numbers : {&offsets_, &bytes_, &units_, &multiwords_})
      numbers->clear();
    std::string_view error;
    while (message.next()) ReadField(message, result, error);
    if (!error.empty()) {
      result.Fail(Invalid("{}", error));
      return IsUtf8(error);
    }
    if (sequence.text) ReadTokens(*sequence.text, result);
    const size_t length = result.labels.size();
    const size_t given = sequence.CheckedLength(result.tokens.size()).value_or(SIZE_MAX);
    Require((given != 0 ? given : sequence.scores.size() / labels_->size()) == length);
    for (const std::vector<Span>* spans :
         {&result.spans, &result.sentences, &result.multiword_tokens}) {
      for (const Span& span : *spans) Require(span.start < span.end && span.end <= length);
    }
    Require(sequence.text || result.sentences.empty());
    return Require(result.confidence.empty() || result.confidence.size() == length);
  }

 private:
  using Fields = v1::Result;

  bool Require(bool condition) { return fits_ = fits_ && condition; }

  Label LabelOf(pbf_reader& field) {
    const std::optional<Label> label = labels_->Find(ViewOf(field));
    Require(label.has_value());
    return label.value_or(0);
  }

  void ReadField(pbf_reader& field, Result& result, std::string_view& error) {
    switch (field.tag_and_type()) {
      case Bytes(Fields::kLabelsFieldNumber):
        return result.labels.push_back(LabelOf(field));
      case Bytes(Fields::kErrorFieldNumber):
        error = ViewOf(field);
        return;
      case Bytes(Fields::kTokensFieldNumber):
        return words_.push_back(ViewOf(field));
      case Bytes(Fields::kSpansFieldNumber):
        return result.spans.push_back(ReadSpan(field.get_message()));
      case Bytes(Fields::kSentencesFieldNumber):
        return result.sentences.push_back(ReadSpan(field.get_message()));
      case Bytes(Fields::kConfidenceFieldNumber):
      case OneFloat(Fields::kConfidenceFieldNumber):
        return AddFloats(field, result.confidence);
      case Bytes(Fields::kMarginalsFieldNumber):
        return ReadMarginals(field.get_message(), result.marginals);
      case Bytes(Fields::kEdgeMarginalsFieldNumber):
        return ReadEdgeMarginals(field.get_message(), result.edge_marginals);
      case Bytes(Fields::kNbestFieldNumber):
        return ReadPath(field.get_message(), result.labels.size(), result.nbest.emplace_back());
      case Bytes(Fields::kExplainFieldNumber):
        return ReadExplanation(field.get_message(), result.explanations.emplace_back());
      default:
        ReadNumbers(field, result);
    }
  }

  void ReadNumbers(pbf_reader& field, Result& result) {
    for (const auto& [number, list] : {std::pair{Fields::kOffsetsFieldNumber, &offsets_},
                                       {Fields::kByteOffsetsFieldNumber, &bytes_},
                                       {Fields::kUtf16OffsetsFieldNumber, &units_},
                                       {Fields::kMultiwordTokensFieldNumber, &multiwords_}}) {
      if (field.tag_and_type() == Bytes(number) || field.tag_and_type() == Varint(number))
        return AddNumbers(field, *list);
    }
    for (const auto& [number, value] :
         {std::pair{Fields::kLogProbabilityFieldNumber, &result.log_probability},
          {Fields::kLogPartitionFieldNumber, &result.log_partition},
          {Fields::kConstraintLogProbabilityFieldNumber, &result.constraint_log_probability},
          {Fields::kScoreFieldNumber, &result.score},
          {Fields::kCoverageFieldNumber, &result.coverage}}) {
      if (field.tag_and_type() != OneDouble(number)) continue;
      *value = field.get_double();
      return;
    }
    field.skip();
  }

  static Span ReadSpan(pbf_reader field) {
    Span span;
    while (field.next()) {
      if (field.tag_and_type() == Varint(v1::Span::kStartFieldNumber)) {
        span.start = field.get_uint32();
      } else if (field.tag_and_type() == Varint(v1::Span::kEndFieldNumber)) {
        span.end = field.get_uint32();
      } else if (field.tag_and_type() == OneFloat(v1::Span::kConfidenceFieldNumber)) {
        span.confidence = field.get_float();
      } else {
        field.skip();
      }
    }
    return span;
  }

  // Fills `from_`, `to_` and `probabilities_` from the fields with those numbers.
  bool ReadDistribution(pbf_reader field, int from, int to, int probabilities) {
    from_.clear();
    to_.clear();
    probabilities_.clear();
    while (field.next()) {
      const uint32_t kind = field.tag_and_type();
      if (kind == Bytes(from) || kind == Bytes(to)) {
        (kind == Bytes(to) ? to_ : from_).push_back(LabelOf(field));
      } else if (kind == Bytes(probabilities) || kind == OneFloat(probabilities)) {
        AddFloats(field, probabilities_);
      } else {
        field.skip();
      }
    }
    return Require(to_.size() == probabilities_.size() &&
                   (from == to || from_.size() == to_.size()));
  }

  void ReadMarginals(pbf_reader message, Ragged<LabelProbability>& out) {
    using Own = v1::Marginals;
    if (!ReadDistribution(message, Own::kLabelsFieldNumber, Own::kLabelsFieldNumber,
                          Own::kProbabilitiesFieldNumber))
      return;
    for (size_t i = 0; i < to_.size(); ++i) out.items.push_back({to_[i], probabilities_[i]});
    out.EndList();
  }

  void ReadEdgeMarginals(pbf_reader message, Ragged<EdgeProbability>& out) {
    using Own = v1::EdgeMarginals;
    if (!ReadDistribution(message, Own::kFromLabelsFieldNumber, Own::kToLabelsFieldNumber,
                          Own::kProbabilitiesFieldNumber))
      return;
    for (size_t i = 0; i < to_.size(); ++i)
      out.items.push_back({from_[i], to_[i], probabilities_[i]});
    out.EndList();
  }

  void ReadPath(pbf_reader field, size_t likely_length, RankedPath& path) {
    path.labels.reserve(likely_length);
    while (field.next()) {
      if (field.tag_and_type() == Bytes(v1::Path::kLabelsFieldNumber)) {
        path.labels.push_back(LabelOf(field));
      } else if (field.tag_and_type() == OneDouble(v1::Path::kLogProbabilityFieldNumber)) {
        path.log_probability = field.get_double();
      } else {
        field.skip();
      }
    }
  }

  // Explanations are rare, and their strings are copied anyway.
  void ReadExplanation(pbf_reader field, Explanation& out) {
    v1::Explanation message;
    Require(message.ParseFromArray(field.data().data(), static_cast<int>(field.length())));
    if (!message.runner_up().empty())
      Require((out.runner_up = labels_->Find(message.runner_up())).has_value());
    for (const auto& feature : message.features())
      out.reasons.push_back({feature.name(), feature.weight(), feature.meaning()});
  }

  void ReadTokens(std::string_view text, Result& result) {
    if (!Require(bytes_.size() == 2 * words_.size() && offsets_.size() == bytes_.size() &&
                 (units_.empty() || units_.size() == bytes_.size())))
      return;
    TextRange last;
    for (size_t i = 0; i < bytes_.size(); i += 2) {
      const TextRange range{offsets_[i], offsets_[i + 1], bytes_[i], bytes_[i + 1]};
      const bool repeats = range.byte_start == last.byte_start && range.byte_end == last.byte_end;
      if (!Require(range.byte_start < range.byte_end && range.byte_end <= text.size() &&
                   (range.byte_start >= last.byte_end || (repeats && !multiwords_.empty()))))
        return;
      result.tokens.push_back(last = range);
      if (!units_.empty()) result.utf16_offsets.push_back({units_[i], units_[i + 1]});
      const std::string_view word = words_[i / 2];
      if (!multiwords_.empty() && (repeats || word != Slice(text, range)) && Require(IsUtf8(word)))
        result.expanded_words.push_back({static_cast<uint32_t>(i / 2), std::string(word)});
    }
    for (size_t i = 0; i + 1 < multiwords_.size(); i += 2)
      result.multiword_tokens.push_back({multiwords_[i], multiwords_[i + 1]});
  }

  const LabelSet* labels_ = nullptr;
  bool fits_ = true;
  Column words_;
  std::vector<uint32_t> offsets_;
  std::vector<uint32_t> bytes_;
  std::vector<uint32_t> units_;
  std::vector<uint32_t> multiwords_;
  std::vector<Label> from_;
  std::vector<Label> to_;
  std::vector<float> probabilities_;
};

}  // namespace

absl::Status ReadWireResponse(std::string_view message, WireResponse& response) {
  response = {};
  try {
    for (pbf_reader field(message.data(), message.size()); field.next();) {
      if (field.tag_and_type() == Bytes(v1::TagResponse::kResultsFieldNumber)) {
        response.results.push_back(ViewOf(field));
      } else if (field.tag_and_type() == Bytes(v1::TagResponse::kChecksumFieldNumber)) {
        response.checksum = ViewOf(field);
      } else {
        field.skip();
      }
    }
  } catch (const protozero::exception&) {
    return absl::DataLossError("the server's reply is not a valid TagResponse");
  }
  return absl::OkStatus();
}

absl::Status ReadWireResult(std::string_view message, const ModelInfo& model,
                            const Sequence& sequence, Result& result) {
  thread_local ResultReader reader;
  result.Clear();
  try {
    if (reader.Read({message.data(), message.size()}, model.labels, sequence, result))
      return absl::OkStatus();
  } catch (const protozero::exception&) {
    return absl::DataLossError("the server's result is not a valid message");
  }
  return absl::DataLossError("the server's result does not fit the sequence or the model");
}

}  // namespace chaintag
