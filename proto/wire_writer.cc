#include <bit>
#include <cstring>
#include <protozero/basic_pbf_writer.hpp>
#include <protozero/buffer_string.hpp>

#include "model/core/text.h"
#include "proto/convert.h"
#include "proto/wire.h"

namespace chaintag {
namespace {

// A string that is kept longer than its content, so that adding a few bytes needs no call.
class Output {
 public:
  size_t size() const { return size_; }
  char* data() { return bytes_.data(); }
  void Resize(size_t size) {
    if (size > bytes_.size()) [[unlikely]]
      Grow(size);
    size_ = size;
  }
  char* Extend(size_t count) {
    Resize(size_ + count);
    return data() + size_ - count;
  }

 private:
  [[gnu::noinline]] void Grow(size_t size) { bytes_.resize(2 * size); }

  std::string bytes_;
  size_t size_ = 0;
};

}  // namespace
}  // namespace chaintag

template <>
struct protozero::buffer_customization<chaintag::Output> {
  using Output = chaintag::Output;
  static size_t size(const Output* out) { return out->size(); }
  static void append(Output* out, const char* text, size_t count) {
    chaintag::CopyText({text, count}, out->Extend(count));
  }
  static void append_zeros(Output* out, size_t count) { std::fill_n(out->Extend(count), count, 0); }
  static void resize(Output* out, size_t size) { out->Resize(size); }
  static void reserve_additional(Output* /*out*/, size_t /*size*/) {}
  static void erase_range(Output* out, size_t from, size_t to) {
    out->Resize(std::copy(out->data() + to, out->data() + out->size(), out->data() + from) -
                out->data());
  }
  static char* at_pos(Output* out, size_t place) { return out->data() + place; }
  static void push_back(Output* out, char byte) { *out->Extend(1) = byte; }
};

namespace chaintag {
namespace {

using Writer = protozero::basic_pbf_writer<Output>;

void AddText(Writer& message, int field, std::string_view text) {
  message.add_string(field, text.data(), text.size());
}

// A message of its own, which unlike one of protozero's nested ones is written even if it is empty.
template <class Fill>
void AddMessage(Writer& parent, int field, Output& scratch, const Fill& fill) {
  scratch.Resize(0);
  Writer message(scratch);
  fill(message);
  parent.add_message(field, scratch.data(), scratch.size());
}

// The start and the end of each, in one list.
template <class Range>
void AddPairs(Writer& message, int field, std::span<const Range> ranges, Output& list,
              uint32_t Range::* start = &Range::start, uint32_t Range::* end = &Range::end) {
  if (ranges.empty()) return;
  list.Resize(0);
  for (const Range& range : ranges) {
    protozero::add_varint_to_buffer(&list, range.*start);
    protozero::add_varint_to_buffer(&list, range.*end);
  }
  message.add_bytes(field, list.data(), list.size());
}

template <class Fields>
void AddOffsets(Writer& message, std::span<const TextRange> ranges, Output& list) {
  AddPairs(message, Fields::kOffsetsFieldNumber, ranges, list);
  AddPairs(message, Fields::kByteOffsetsFieldNumber, ranges, list, &TextRange::byte_start,
           &TextRange::byte_end);
}

// Scratch space for one thread.
class ResultWriter {
 public:
  void Append(const Result& result, const ModelInfo& model, const Sequence& sequence,
              std::string_view id, std::string& response) {
    labels_ = &model.labels;
    outputs_[0].Resize(0);
    Writer message(outputs_[0]);
    if (!id.empty()) AddText(message, Fields::kIdFieldNumber, id);
    if (!result.status.ok()) AddText(message, Fields::kErrorFieldNumber, MessageOf(result.status));
    for (const Label label : result.labels) AddLabel(message, Fields::kLabelsFieldNumber, label);
    for (size_t position = 0; position < result.tokens.size(); ++position)
      AddText(message, Fields::kTokensFieldNumber, result.WordAt(*sequence.text, position));
    AddOffsets<Fields>(message, result.tokens, outputs_[2]);
    AddPairs<Utf16Range>(message, Fields::kUtf16OffsetsFieldNumber, result.utf16_offsets,
                         outputs_[2]);
    AddPairs<Span>(message, Fields::kMultiwordTokensFieldNumber, result.multiword_tokens,
                   outputs_[2]);
    AddSpans(message, result, model, sequence);
    message.add_packed_float(Fields::kConfidenceFieldNumber, result.confidence.begin(),
                             result.confidence.end());
    for (const auto& [field, value] :
         {std::pair{Fields::kLogProbabilityFieldNumber, &result.log_probability},
          {Fields::kLogPartitionFieldNumber, &result.log_partition},
          {Fields::kConstraintLogProbabilityFieldNumber, &result.constraint_log_probability},
          {Fields::kScoreFieldNumber, &result.score},
          {Fields::kCoverageFieldNumber, &result.coverage}}) {
      if (*value) message.add_double(field, **value);
    }
    AddDistributions(message, result);
    AddPaths(message, result);
    AddExplanations(message, result);
    protozero::basic_pbf_writer<std::string>(response).add_message(
        v1::TagResponse::kResultsFieldNumber, outputs_[0].data(), outputs_[0].size());
    constexpr size_t kMostBytesKept = size_t{128} << 10;
    if (outputs_[0].size() > kMostBytesKept) *this = {};
  }

 private:
  using Fields = v1::Result;

  void AddLabel(Writer& message, int field, Label label) const {
    AddText(message, field, (*labels_)[label]);
  }

  void AddSpans(Writer& message, const Result& result, const ModelInfo& model,
                const Sequence& sequence) {
    const auto add_place = [&](Writer& out, const Span& span) {
      out.add_uint32(v1::Span::kStartFieldNumber, span.start);
      out.add_uint32(v1::Span::kEndFieldNumber, span.end);
      AddText(out, v1::Span::kTextFieldNumber, SpanText(model, sequence, result, span, text_));
      if (sequence.text) AddOffsets<v1::Span>(out, std::array{RangeOf(span, result)}, outputs_[2]);
      if (const std::vector<Utf16Range>& units = result.utf16_offsets; !units.empty()) {
        AddPairs<Utf16Range>(
            out, v1::Span::kUtf16OffsetsFieldNumber,
            std::array{Utf16Range{units[span.start].start, units[span.end - 1].end}}, outputs_[2]);
      }
    };
    for (const Span& span : result.spans) {
      AddMessage(message, Fields::kSpansFieldNumber, outputs_[1], [&](Writer& out) {
        AddText(out, v1::Span::kTypeFieldNumber, labels_->TypeOf(result.labels[span.start]));
        add_place(out, span);
        if (!result.confidence.empty())
          out.add_float(v1::Span::kConfidenceFieldNumber, span.confidence);
      });
    }
    for (const Span& sentence : result.sentences) {
      AddMessage(message, Fields::kSentencesFieldNumber, outputs_[1],
                 [&](Writer& out) { add_place(out, sentence); });
    }
  }

  template <class Item>
  void AddProbabilities(Writer& message, int field, std::span<const Item> items) {
    if (items.empty()) return;
    static_assert(std::endian::native == std::endian::little);
    Output& list = outputs_[2];
    list.Resize(0);
    for (const Item& item : items)
      std::memcpy(list.Extend(sizeof(float)), &item.probability, sizeof(float));
    message.add_bytes(field, list.data(), list.size());
  }

  void AddDistributions(Writer& message, const Result& result) {
    for (size_t position = 0; position < result.marginals.size(); ++position) {
      AddMessage(message, Fields::kMarginalsFieldNumber, outputs_[1], [&](Writer& out) {
        for (const LabelProbability& item : result.marginals[position])
          AddLabel(out, v1::Marginals::kLabelsFieldNumber, item.label);
        AddProbabilities(out, v1::Marginals::kProbabilitiesFieldNumber, result.marginals[position]);
      });
    }
    for (size_t pair = 0; pair < result.edge_marginals.size(); ++pair) {
      AddMessage(message, Fields::kEdgeMarginalsFieldNumber, outputs_[1], [&](Writer& out) {
        for (const EdgeProbability& item : result.edge_marginals[pair])
          AddLabel(out, v1::EdgeMarginals::kFromLabelsFieldNumber, item.from);
        for (const EdgeProbability& item : result.edge_marginals[pair])
          AddLabel(out, v1::EdgeMarginals::kToLabelsFieldNumber, item.to);
        AddProbabilities(out, v1::EdgeMarginals::kProbabilitiesFieldNumber,
                         result.edge_marginals[pair]);
      });
    }
  }

  void AddPaths(Writer& message, const Result& result) {
    for (const RankedPath& path : result.nbest) {
      AddMessage(message, Fields::kNbestFieldNumber, outputs_[1], [&](Writer& out) {
        for (const Label label : path.labels) AddLabel(out, v1::Path::kLabelsFieldNumber, label);
        out.add_double(v1::Path::kLogProbabilityFieldNumber, path.log_probability);
      });
    }
  }

  void AddExplanations(Writer& message, const Result& result) {
    using Feature = v1::Explanation::Feature;
    for (const Explanation& explanation : result.explanations) {
      AddMessage(message, Fields::kExplainFieldNumber, outputs_[1], [&](Writer& out) {
        if (explanation.runner_up)
          AddLabel(out, v1::Explanation::kRunnerUpFieldNumber, *explanation.runner_up);
        for (const Reason& reason : explanation.reasons) {
          AddMessage(out, v1::Explanation::kFeaturesFieldNumber, outputs_[2], [&](Writer& feature) {
            AddText(feature, Feature::kNameFieldNumber, reason.feature);
            feature.add_float(Feature::kWeightFieldNumber, reason.weight);
            AddText(feature, Feature::kMeaningFieldNumber, reason.meaning);
          });
        }
      });
    }
  }

  const LabelSet* labels_ = nullptr;
  std::array<Output, 3> outputs_;  // One for each depth of message.
  std::string text_;
};

}  // namespace

[[gnu::flatten]] void AppendWireResult(const Result& result, const ModelInfo& model,
                                       const Sequence& sequence, std::string_view id,
                                       std::string& response) {
  thread_local ResultWriter writer;
  writer.Append(result, model, sequence, id, response);
}

void AppendWireOrigin(std::string_view model, std::string_view version, std::string_view checksum,
                      std::string& response) {
  protozero::basic_pbf_writer<std::string> message(response);
  message.add_string(v1::TagResponse::kModelFieldNumber, model.data(), model.size());
  message.add_string(v1::TagResponse::kVersionFieldNumber, version.data(), version.size());
  message.add_string(v1::TagResponse::kChecksumFieldNumber, checksum.data(), checksum.size());
}

}  // namespace chaintag
