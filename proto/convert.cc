#include "proto/convert.h"

#include <absl/synchronization/mutex.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cstdlib>

#include "model/core/text.h"

namespace chaintag {
namespace {

using Strings = google::protobuf::RepeatedPtrField<std::string>;

void Add(std::string_view text, Strings& strings) { strings.Add()->assign(text); }

void AddAll(std::span<const std::string_view> texts, Strings& strings) {
  for (const std::string_view text : texts) Add(text, strings);
}

// Notes whether anything fails to fit, so that it can all be checked once at the end.
class ResultReader {
 public:
  ResultReader(const v1::Result& message, const LabelSet& labels, Result& result)
      : message_(message), labels_(labels), result_(result) {}

  bool Read(const Sequence& sequence) {
    ReadLabels(message_.labels(), result_.labels);
    const size_t length = result_.labels.size();
    if (sequence.text) ReadTokens(*sequence.text);
    Require(sequence.CheckedLength(result_.tokens.size()).value_or(SIZE_MAX) == length);
    for (const v1::Span& span : message_.spans())
      AddSpan({span.start(), span.end(), span.confidence()}, result_.spans);
    for (const v1::Span& span : message_.sentences())
      AddSpan({span.start(), span.end()}, result_.sentences);
    Require(sequence.text || result_.sentences.empty());
    result_.confidence.assign(message_.confidence().begin(), message_.confidence().end());
    Require(result_.confidence.empty() || result_.confidence.size() == length);
    if (message_.has_log_probability()) result_.log_probability = message_.log_probability();
    if (message_.has_log_partition()) result_.log_partition = message_.log_partition();
    if (message_.has_constraint_log_probability())
      result_.constraint_log_probability = message_.constraint_log_probability();
    if (message_.has_score()) result_.score = message_.score();
    if (message_.has_coverage()) result_.coverage = message_.coverage();
    ReadDistributions();
    for (const v1::Path& path : message_.nbest()) {
      ReadLabels(path.labels(),
                 result_.nbest.emplace_back(RankedPath{{}, path.log_probability()}).labels);
    }
    for (const v1::Explanation& explanation : message_.explain()) {
      Explanation& out = result_.explanations.emplace_back();
      if (!explanation.runner_up().empty()) out.runner_up = LabelOf(explanation.runner_up());
      for (const auto& feature : explanation.features())
        out.reasons.push_back({feature.name(), feature.weight()});
    }
    return fits_;
  }

 private:
  bool Require(bool condition) { return fits_ = fits_ && condition; }

  Label LabelOf(const std::string& name) {
    const std::optional<Label> label = labels_.Find(name);
    Require(label.has_value());
    return label.value_or(0);
  }

  void ReadLabels(const Strings& names, std::vector<Label>& labels) {
    for (const std::string& name : names) labels.push_back(LabelOf(name));
  }

  void AddSpan(const Span& span, std::vector<Span>& spans) {
    if (Require(span.start < span.end && span.end <= result_.labels.size())) spans.push_back(span);
  }

  void ReadTokens(std::string_view text) {
    const auto& bytes = message_.byte_offsets();
    const auto& units = message_.utf16_offsets();
    const auto& multiwords = message_.multiword_tokens();
    if (!Require(bytes.size() == 2 * message_.tokens_size() &&
                 message_.offsets_size() == bytes.size() &&
                 (units.empty() || units.size() == bytes.size())))
      return;
    TextRange last;
    for (int i = 0; i < bytes.size(); i += 2) {
      const TextRange range{message_.offsets(i), message_.offsets(i + 1), bytes[i], bytes[i + 1]};
      const bool repeats = range.byte_start == last.byte_start && range.byte_end == last.byte_end;
      if (!Require(range.byte_start < range.byte_end && range.byte_end <= text.size() &&
                   (range.byte_start >= last.byte_end || (repeats && !multiwords.empty()))))
        return;
      result_.tokens.push_back(last = range);
      if (!units.empty()) result_.utf16_offsets.push_back({units[i], units[i + 1]});
      const std::string& word = message_.tokens(i / 2);
      if (!multiwords.empty() && (repeats || word != Slice(text, range)))
        result_.expanded_words.push_back({static_cast<uint32_t>(i / 2), word});
    }
    for (int i = 0; i + 1 < multiwords.size(); i += 2)
      AddSpan({multiwords[i], multiwords[i + 1]}, result_.multiword_tokens);
  }

  void ReadDistributions() {
    for (const v1::Marginals& list : message_.marginals()) {
      if (!Require(list.labels_size() == list.probabilities_size())) return;
      for (int i = 0; i < list.labels_size(); ++i)
        result_.marginals.items.push_back({LabelOf(list.labels(i)), list.probabilities(i)});
      result_.marginals.EndList();
    }
    for (const v1::EdgeMarginals& list : message_.edge_marginals()) {
      if (!Require(list.from_labels_size() == list.probabilities_size() &&
                   list.to_labels_size() == list.probabilities_size()))
        return;
      for (int i = 0; i < list.probabilities_size(); ++i) {
        result_.edge_marginals.items.push_back(
            {LabelOf(list.from_labels(i)), LabelOf(list.to_labels(i)), list.probabilities(i)});
      }
      result_.edge_marginals.EndList();
    }
  }

  const v1::Result& message_;
  const LabelSet& labels_;
  Result& result_;
  bool fits_ = true;
};

}  // namespace

void ToProto(const Sequence& sequence, v1::Sequence& message) {
  message.Clear();
  if (sequence.text) message.mutable_text()->assign(*sequence.text);
  for (size_t column = 0; column < sequence.Width(); ++column) {
    AddAll(sequence.columns[column],
           column == 0 ? *message.mutable_tokens() : *message.add_columns()->mutable_values());
  }
  for (size_t position = 0; position < sequence.features.size(); ++position) {
    v1::Features& out = *message.add_features();
    for (const auto& [name, value] : sequence.features[position]) {
      Add(name, *out.mutable_names());
      out.add_values(value);
    }
    if (std::all_of(out.values().begin(), out.values().end(),
                    [](float value) { return value == 1; }))
      out.clear_values();
  }
  message.mutable_vectors()->Add(sequence.vectors.begin(), sequence.vectors.end());
  message.set_dimension(sequence.dimension);
  // Partial labels cannot be scored, so they are left out.
  size_t count = 0;
  if (std::all_of(sequence.labels.ends.begin(), sequence.labels.ends.end(),
                  [&count](size_t end) { return end == ++count; })) {
    AddAll(sequence.labels.items, *message.mutable_labels());
  }
  for (size_t position = 0; position < sequence.allowed.size(); ++position)
    AddAll(sequence.allowed[position], *message.add_allowed()->mutable_labels());
}

absl::Status FromProto(const v1::Options& message, Options& options) {
  if (!v1::Options::Decoding_IsValid(message.decoding()))
    return Invalid("decoding must be VITERBI or POSTERIOR");
  options = {.decoding = message.decoding() == v1::Options::POSTERIOR ? Decoding::kPosterior
                                                                      : Decoding::kViterbi};
  const google::protobuf::Reflection& fields = *v1::Options::GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> given;
  fields.ListFields(message, &given);
  for (const google::protobuf::FieldDescriptor* field : given) {
    EachOption(options, [&]<class T>(const char* name, T& option, const char* /*help*/) {
      if (field->name() != name) return;
      if constexpr (std::is_same_v<T, bool>) option = fields.GetBool(message, field);
      if constexpr (std::is_same_v<T, float>) option = fields.GetFloat(message, field);
      if constexpr (std::is_same_v<T, uint32_t>) option = fields.GetUInt32(message, field);
    });
  }
  for (const auto& entry : message.bias()) options.bias.emplace_back(entry.first, entry.second);
  return absl::OkStatus();
}

void ToProto(const Options& options, v1::Options& message) {
  message.Clear();
  message.set_decoding(options.decoding == Decoding::kPosterior ? v1::Options::POSTERIOR
                                                                : v1::Options::VITERBI);
  const google::protobuf::Reflection& fields = *v1::Options::GetReflection();
  EachOption(options, [&]<class T>(const char* name, const T& option, const char* /*help*/) {
    [[maybe_unused]] const auto* field = v1::Options::descriptor()->FindFieldByName(name);
    if constexpr (std::is_same_v<T, bool>) fields.SetBool(&message, field, option);
    if constexpr (std::is_same_v<T, float>) fields.SetFloat(&message, field, option);
    if constexpr (std::is_same_v<T, uint32_t>) fields.SetUInt32(&message, field, option);
  });
  for (const auto& [label, amount] : options.bias) (*message.mutable_bias())[label] += amount;
}

absl::Status FromProto(const v1::Result& message, const ModelInfo& model, const Sequence& sequence,
                       Result& result) {
  result.Clear();
  if (!message.error().empty()) {
    result.status = absl::InvalidArgumentError(message.error());
    return absl::OkStatus();
  }
  if (ResultReader(message, model.labels, result).Read(sequence)) return absl::OkStatus();
  return absl::DataLossError("the server's result does not fit the sequence or the model");
}

absl::StatusOr<ModelInfo> FromProto(const v1::Model& message) {
  const v1::Model::Input& input = message.input();
  const std::optional<Scheme> scheme = FromName<Scheme>(message.scheme());
  const std::optional<Tokenizer> tokenizer = FromName<Tokenizer>(input.tokenizer());
  if (!scheme || !tokenizer)
    return Invalid("the model {} has a scheme or a tokenizer that this client does not know",
                   Quoted(message.name()));
  CHAINTAG_ASSIGN(LabelSet labels,
                  LabelSet::Create({message.labels().begin(), message.labels().end()}, *scheme));
  return ModelInfo{
      std::move(labels),
      message.scheme_enforced(),
      {input.columns(), input.named_features(), input.dimension(), *tokenizer,
       input.ignores_extra_columns(), input.tab_separated(), input.label_column(),
       input.labels_among_columns(), input.token_length(), "", input.splits_sentences()}};
}

void ToProto(const ModelInfo& info, v1::Model& message) {
  message.mutable_labels()->Assign(info.labels.names().begin(), info.labels.names().end());
  message.mutable_scheme()->assign(NameOf(info.labels.scheme()));
  message.set_scheme_enforced(info.scheme_enforced);
  message.set_expects(info.input.Describe());
  v1::Model::Input& input = *message.mutable_input();
  input.set_columns(info.input.columns);
  input.set_named_features(info.input.named_features);
  input.set_dimension(info.input.dimension);
  input.mutable_tokenizer()->assign(NameOf(info.input.tokenizer));
  input.set_ignores_extra_columns(info.input.ignores_extra_columns);
  input.set_tab_separated(info.input.tab_separated);
  input.set_label_column(info.input.label_column);
  input.set_labels_among_columns(info.input.labels_among_columns);
  input.set_token_length(info.input.token_length);
  input.set_splits_sentences(info.input.splits_sentences);
}

std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
#if GOOGLE_PROTOBUF_VERSION < 5026000
  options.always_print_primitive_fields = true;
#else
  options.always_print_fields_with_no_presence = true;
#endif
  std::string json;
  return google::protobuf::util::MessageToJsonString(message, &json, options).ok() ? json : "{}";
}

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  // The message travels in a header, which may not be large.
  constexpr size_t kLongest = 1500;
  std::string message = MessageOf(status).substr(0, kLongest);
  while (!IsUtf8(message)) message.pop_back();
  return {absl::IsOutOfRange(status) ? grpc::RESOURCE_EXHAUSTED
                                     : static_cast<grpc::StatusCode>(status.code()),
          message};
}

absl::Status FromGrpc(const grpc::Status& status, bool has_retry_trailer) {
  // A proxy refuses in HTTP's terms, for which gRPC has no code.
  const bool too_large =
      status.error_code() == grpc::UNKNOWN
          ? status.error_message().find("status: 413") != std::string::npos
          : status.error_code() == grpc::RESOURCE_EXHAUSTED && !has_retry_trailer;
  return {too_large ? absl::StatusCode::kOutOfRange
                    : static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

void ConfigureGrpcRuntime() {
  // Debian builds Abseil with this on. It costs a fifth of the calls, and aborts on false alarms.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // The libraries' own lines would break a JSON log, and any client could fill it with them.
  setenv("GRPC_VERBOSITY", "NONE", 0);
#if GOOGLE_PROTOBUF_VERSION < 4022000
  google::protobuf::SetLogHandler(nullptr);
#endif
}

}  // namespace chaintag
