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
  message.mutable_scores()->Add(sequence.scores.begin(), sequence.scores.end());
  message.set_score_width(sequence.score_width);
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
  if (message.phrases().empty()) return absl::OkStatus();
  std::vector<Phrase> phrases;
  for (const v1::Phrase& phrase : message.phrases())
    phrases.push_back({phrase.text(), phrase.type(),
                       phrase.has_weight() ? std::optional(phrase.weight()) : std::nullopt});
  CHAINTAG_ASSIGN(options.phrases, Phrases::Create(std::move(phrases)));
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
  for (const Phrase& phrase : options.phrases.all()) {
    v1::Phrase& out = *message.add_phrases();
    out.set_text(phrase.text);
    out.set_type(phrase.type);
    if (phrase.weight) out.set_weight(*phrase.weight);
  }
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
       input.labels_among_columns(), input.token_length(), "", input.splits_sentences(),
       input.token_column(), input.label_names(), input.one_word_tokens()}};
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
  input.set_token_column(info.input.token_column);
  input.set_label_names(info.input.label_names);
  input.set_one_word_tokens(info.input.one_word_tokens);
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
          ? status.error_message().contains("status: 413")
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
