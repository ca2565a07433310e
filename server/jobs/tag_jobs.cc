// chaintag's own API, as protocol buffers and as JSON.
#include <absl/strings/str_join.h>

#include "proto/wire.h"
#include "server/jobs/job.h"

namespace chaintag {
namespace {

class ProtoJob final : public Job {
 public:
  std::string_view api() const override { return "grpc"; }
  ReplyFormat reply_format() const override { return {6, 8, 5}; }

  size_t DecodedSize(std::string_view request, const Settings& settings) const override {
    const size_t sequences = std::min(settings.max_sequences, request.size() / 2);
    return sequences * (sizeof(std::string) + 2 * sizeof(std::string_view)) +
           WireSequencesSize(request, settings.threads);
  }

  absl::Status Decode(std::string_view request, const Settings& settings,
                      JobHeader& header) override {
    CHAINTAG_TRY(ReadWireRequest(request, settings.max_sequences, request_));
    header = {std::string(request_.model), std::string(request_.version),
              std::move(request_.options)};
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> Split(const ServedModel& /*model*/) override {
    results_.resize(request_.sequences.size());
    return results_.size();
  }

  SequenceSize SizeOf(size_t index, const ServedModel& model) const override {
    constexpr size_t kBytesOfFeature = 12;
    const size_t bytes = request_.sequences[index].size();
    const InputSpec& input = model.info().input;
    const size_t bytes_each =
        4 * (input.columns + input.dimension) + (input.named_features ? 16 : 0);
    return {bytes / std::max<size_t>(bytes_each, 1), bytes,
            input.named_features ? bytes / kBytesOfFeature : 0};
  }

  // The record's source is its id.
  const Record& Read(size_t index, const ServedModel& model, Record& scratch) const override {
    scratch.source = {};
    scratch.status = ReadWireSequence(request_.sequences[index], model.limits().positions,
                                      scratch.sequence, scratch.source);
    return scratch;
  }

  absl::StatusOr<size_t> Write(size_t index, const ServedModel& model, const Options& /*options*/,
                               const Record& record, const Result& result) override {
    AppendWireResult(result, model.info(), record.sequence, record.source, results_[index]);
    return results_[index].size();
  }

  std::string Encode(const ServedModel& model) override {
    AppendWireOrigin(model.name(), model.version(), model.checksum(), results_.emplace_back());
    return absl::StrJoin(results_, "");
  }

 private:
  WireRequest request_;
  std::vector<std::string> results_;
};

class JsonJob final : public Job {
 public:
  std::string_view api() const override { return "http"; }
  ReplyFormat reply_format() const override { return {16, 24, 3}; }

  size_t DecodedSize(std::string_view request, const Settings& settings) const override {
    const size_t sequences = std::min(settings.max_sequences, request.size() / 2);
    return sequences * (sizeof(Record) + sizeof(std::string)) + ParsedJsonSize(request) +
           (!request.contains("features") ? 0 : MostNameBytes(request.size()));
  }

  absl::Status Decode(std::string_view request, const Settings& settings,
                      JobHeader& header) override {
    JsonRequest parsed;
    CHAINTAG_TRY(ReadJsonRequest(request, settings.max_json_depth, settings.max_sequences, parsed));
    header = {std::move(parsed.model), std::move(parsed.version), std::move(parsed.options)};
    records_ = std::move(parsed.records);
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> Split(const ServedModel& /*model*/) override {
    results_.resize(records_.size());
    return records_.size();
  }

  SequenceSize SizeOf(size_t index, const ServedModel& /*model*/) const override {
    const Sequence& sequence = records_[index].sequence;
    if (sequence.text) return {GuessPositions(sequence.text->size()), sequence.text->size()};
    const size_t vectors = sequence.vectors.size() / std::max<size_t>(sequence.dimension, 1);
    return {
        .positions = std::max({sequence.columns.empty() ? 0 : sequence.columns[0].size(),
                               sequence.features.size(), vectors,
                               sequence.scores.size() / std::max<size_t>(sequence.score_width, 1)}),
        .features = sequence.features.items.size()};
  }

  const Record& Read(size_t index, const ServedModel& /*model*/,
                     Record& /*scratch*/) const override {
    return records_[index];
  }

  absl::StatusOr<size_t> Write(size_t index, const ServedModel& model, const Options& options,
                               const Record& record, const Result& result) override {
    results_[index].reserve(16 * (result.labels.size() + 2));
    model.json().Append(record, options, result, results_[index]);
    return results_[index].size();
  }

  std::string Encode(const ServedModel& model) override {
    std::string reply = R"({"results":[)";
    size_t size = 0;
    for (const std::string& result : results_) size += result.size() + 1;
    constexpr size_t kRoomForOrigin = 256;
    reply.reserve(size + kRoomForOrigin);
    for (const std::string& result : results_)
      reply.append(&result == results_.data() ? "" : ",").append(result);
    AppendJsonString(model.name(), reply += R"(],"model":)");
    reply += fmt::format(R"(,"version":"{}","checksum":"{}"}})", model.version(), model.checksum());
    return std::move(reply += '\n');
  }

 private:
  std::vector<Record> records_;
  std::vector<std::string> results_;
};

}  // namespace

size_t ParsedJsonSize(std::string_view json) {
  // The parser's copy and its strings, and the strings again in pages that double.
  constexpr size_t kPerByte = 4;
  // The parser's index and tape, and a view or a feature in a vector that doubles.
  constexpr size_t kPerValue = 56;
  const size_t values = std::count_if(json.begin(), json.end(), [](char byte) {
    return (byte == ',') | (byte == ':') | (byte == '[');
  });
  return kPerByte * json.size() + kPerValue * values;
}

std::unique_ptr<Job> MakeProtoJob() { return std::make_unique<ProtoJob>(); }
std::unique_ptr<Job> MakeJsonJob() { return std::make_unique<JsonJob>(); }

}  // namespace chaintag
