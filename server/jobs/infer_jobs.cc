// Inference in the Open Inference Protocol, over gRPC and over REST. A batch is its sequences end
// to end in flat tensors, with their lengths in another.
#include <algorithm>
#include <map>
#include <numeric>

#include "inference/inference.pb.h"
#include "model/core/text.h"
#include "model/corpus/json_values.h"
#include "server/jobs/job.h"
#include "server/jobs/tensor.h"

namespace chaintag {
namespace {

// What the two encodings share.
class InferJob : public Job {
 public:
  absl::StatusOr<size_t> Split(const ServedModel& model) final {
    const size_t columns = width_ = std::max<size_t>(model.info().input.columns, 1);
    std::vector<int64_t> lengths;
    if (text_) {
      lengths.assign(text_->strings.size(), 1);
      width_ = 1;
    } else if (columns > 1 && (tokens_->shape.size() < 2 ||
                               tokens_->shape.back() != static_cast<int64_t>(columns))) {
      return Invalid("the model expects {}, so tokens must have the shape [positions, {}]",
                     model.info().input.Describe(), columns);
    } else if (lengths_) {
      lengths = lengths_->integers;
    } else {
      // A dimension before that of the positions is one of sequences, unless it only makes room for
      // the one column.
      const std::vector<int64_t>& shape = tokens_->shape;
      const bool is_batch =
          shape.size() == 3 || (columns == 1 && shape.size() == 2 && shape[1] != 1);
      lengths.assign(is_batch && tokens_->size() != 0 ? shape[0] : 1,
                     is_batch && tokens_->size() != 0
                         ? shape[1]
                         : static_cast<int64_t>(tokens_->size() / columns));
    }
    const size_t positions = (text_ ? text_ : tokens_)->strings.size() / width_;
    starts_.assign(1, 0);
    for (const int64_t length : lengths)
      starts_.push_back(starts_.back() + std::min<size_t>(length, positions + 1));
    if (starts_.back() != positions)
      return Invalid("lengths must sum to the {} of tokens", Counted(positions, "position"));
    if (lengths.size() > max_sequences_) return TooManySequences(lengths.size(), max_sequences_);
    results_.resize(lengths.size());
    return lengths.size();
  }

  // Results are kept whole until the last, and then become tensors of views.
  ReplyFormat reply_format() const final { return {8, 0, 12}; }

  SequenceSize SizeOf(size_t index, const ServedModel& /*model*/) const final {
    if (!text_) return {starts_[index + 1] - starts_[index]};
    return {GuessPositions(text_->strings[index].size()), text_->strings[index].size()};
  }

  const Record& Read(size_t index, const ServedModel& /*model*/, Record& scratch) const final {
    scratch.Clear();
    Sequence& sequence = scratch.sequence;
    if (text_) sequence.text = text_->strings[index];
    sequence.columns.resize(width_);
    for (size_t cell = starts_[index] * width_; tokens_ && cell < starts_[index + 1] * width_;
         ++cell)
      sequence.columns[cell % width_].push_back(tokens_->strings[cell]);
    return scratch;
  }

  absl::StatusOr<size_t> Write(size_t index, const ServedModel& /*model*/,
                               const Options& /*options*/, const Record& /*record*/,
                               const Result& result) final {
    results_[index] = result;
    // The protocol has no place for one sequence's error.
    if (!results_[index].status.ok())
      return At(fmt::format("sequence {}", index), results_[index].status);
    return results_[index].labels.size() * 2 * sizeof(float);
  }

 protected:
  // A string has a view, in a vector that doubles. In a raw tensor, its size has two zero bytes.
  static size_t SizeOfRawStrings(std::string_view bytes) {
    return std::count(bytes.begin(), bytes.end(), '\0') * sizeof(std::string_view);
  }

  static size_t SizeOfResults(std::string_view request, const Settings& settings) {
    return std::min(settings.max_sequences, request.size()) * sizeof(Result);
  }

  absl::Status AddInput(Tensor tensor) {
    std::optional<Tensor>* slot = tensor.name == "tokens"    ? &tokens_
                                  : tensor.name == "text"    ? &text_
                                  : tensor.name == "lengths" ? &lengths_
                                                             : nullptr;
    if (slot == nullptr || *slot)
      return Invalid(
          "the input {} is unknown or given twice; the inputs are tokens, text and lengths",
          Quoted(tensor.name));
    if (slot == &lengths_ ? tensor.datatype != "INT32" && tensor.datatype != "INT64"
                          : tensor.datatype != "BYTES") {
      return Invalid("{} must be {}", tensor.name, slot == &lengths_ ? "INT32 or INT64" : "BYTES");
    }
    const double size = std::accumulate(
        tensor.shape.begin(), tensor.shape.end(), 1.0, [](double product, int64_t extent) {
          return extent < 0 ? NAN : product * static_cast<double>(extent);
        });
    if (size != static_cast<double>(tensor.size()) || tensor.shape.size() > 3)
      return Invalid("the shape of {} does not fit its {}", tensor.name,
                     Counted(tensor.size(), "element"));
    if (!std::all_of(tensor.strings.begin(), tensor.strings.end(), IsUtf8))
      return Invalid("{} must be UTF-8", tensor.name);
    *slot = std::move(tensor);
    return absl::OkStatus();
  }

  absl::Status AddOutput(std::string_view name) {
    const auto* known = std::find(kOutputs.begin(), kOutputs.end(), name);
    if (known == kOutputs.end() || std::count(outputs_.begin(), outputs_.end(), name) != 0) {
      return Invalid(
          "the output {} is unknown or asked for twice; the outputs are labels, confidence, "
          "lengths and tokens",
          Quoted(name));
    }
    outputs_.push_back(*known);
    return absl::OkStatus();
  }

  // Call after the last input and output.
  absl::Status FinishDecoding(const Settings& settings, Options& options) {
    if (tokens_.has_value() == text_.has_value() || (text_ && lengths_))
      return Invalid("give text, or tokens with their lengths");
    if (outputs_.empty()) outputs_.assign(kOutputs.begin(), kOutputs.end() - (text_ ? 0 : 1));
    options.spans = false;
    options.confidence = std::count(outputs_.begin(), outputs_.end(), "confidence") != 0;
    max_sequences_ = settings.max_sequences;
    return absl::OkStatus();
  }

  std::vector<Tensor> Outputs(const LabelSet& labels) const {
    std::vector<Tensor> tensors;
    for (const std::string_view name : outputs_) {
      Tensor& tensor = tensors.emplace_back(Tensor{name, name == "confidence" ? "FP32"
                                                         : name == "lengths"  ? "INT32"
                                                                              : "BYTES"});
      for (size_t index = 0; index < results_.size(); ++index) {
        const Result& result = results_[index];
        if (name == "lengths") tensor.integers.push_back(std::ssize(result.labels));
        if (name == "confidence")
          tensor.floats.insert(tensor.floats.end(), result.confidence.begin(),
                               result.confidence.end());
        for (size_t position = 0; tensor.datatype == "BYTES" && position < result.labels.size();
             ++position) {
          tensor.strings.push_back(name == "labels" ? labels[result.labels[position]]
                                   : text_
                                       ? result.WordAt(text_->strings[index], position)
                                       : tokens_->strings[(starts_[index] + position) * width_]);
        }
      }
    }
    return tensors;
  }

 private:
  static constexpr std::array<std::string_view, 4> kOutputs{"labels", "confidence", "lengths",
                                                            "tokens"};

  std::optional<Tensor> tokens_;
  std::optional<Tensor> text_;
  std::optional<Tensor> lengths_;
  std::vector<std::string_view> outputs_;
  size_t max_sequences_ = 0;
  size_t width_ = 1;
  std::vector<size_t> starts_;
  std::vector<Result> results_;
};

class ProtoInferJob final : public InferJob {
 public:
  std::string_view api() const override { return "grpc-infer"; }

  // The message is a copy. Each of its bytes_contents, whose tag is a B, is a string of its own.
  size_t DecodedSize(std::string_view request, const Settings& settings) const override {
    constexpr size_t kPerString = sizeof(std::string) + 3 * sizeof(std::string_view);
    return request.size() + std::count(request.begin(), request.end(), 'B') * kPerString +
           SizeOfRawStrings(request) + SizeOfResults(request, settings);
  }

  absl::Status Decode(std::string_view request, const Settings& settings,
                      JobHeader& header) override {
    if (!request_.ParseFromArray(request.data(), static_cast<int>(request.size())))
      return Invalid("the message is not a valid ModelInferRequest");
    header.model = request_.model_name();
    header.version = request_.model_version();
    const auto& raw = request_.raw_input_contents();
    if (!raw.empty() && raw.size() != request_.inputs_size())
      return Invalid("raw_input_contents needs one entry for each input");
    for (int index = 0; const auto& input : request_.inputs()) {
      Tensor tensor{input.name(), input.datatype(), {input.shape().begin(), input.shape().end()}};
      const inference::InferTensorContents& contents = input.contents();
      if (!raw.empty()) {
        CHAINTAG_TRY(ReadRaw(raw[index++], tensor));
      } else if (tensor.datatype == "BYTES") {
        tensor.strings.assign(contents.bytes_contents().begin(), contents.bytes_contents().end());
      } else {
        tensor.integers.assign(contents.int_contents().begin(), contents.int_contents().end());
        tensor.integers.insert(tensor.integers.end(), contents.int64_contents().begin(),
                               contents.int64_contents().end());
      }
      CHAINTAG_TRY(AddInput(std::move(tensor)));
    }
    for (const auto& output : request_.outputs()) CHAINTAG_TRY(AddOutput(output.name()));
    return FinishDecoding(settings, header.options);
  }

  std::string Encode(const ServedModel& model) override {
    inference::ModelInferResponse response;
    response.set_model_name(model.name());
    response.set_model_version(model.version());
    response.set_id(request_.id());
    for (const Tensor& tensor : Outputs(model.info().labels)) {
      auto& output = *response.add_outputs();
      output.mutable_name()->assign(tensor.name);
      output.mutable_datatype()->assign(tensor.datatype);
      output.add_shape(static_cast<int64_t>(tensor.size()));
      AppendRaw(tensor, *response.add_raw_output_contents());
    }
    return response.SerializeAsString();
  }

 private:
  inference::ModelInferRequest request_;
};

class JsonInferJob final : public InferJob {
 public:
  JsonInferJob(std::string model, std::string version, JsonSizes& sizes)
      : model_(std::move(model)), version_(std::move(version)), sizes_(sizes) {}

  std::string_view api() const override { return "http-infer"; }

  size_t DecodedSize(std::string_view request, const Settings& settings) const override {
    const std::string_view json = request.substr(0, sizes_.request.value_or(request.size()));
    return ParsedJsonSize(json) + SizeOfRawStrings(request.substr(json.size())) +
           SizeOfResults(request, settings);
  }

  absl::Status Decode(std::string_view request, const Settings& settings,
                      JobHeader& header) override {
    header.model = model_;
    header.version = version_;
    const size_t json_size = sizes_.request.value_or(request.size());
    if (json_size > request.size())
      return Invalid("Inference-Header-Content-Length must be a size within that of the body");
    raw_ = request.substr(json_size);
    CHAINTAG_ASSIGN(const JsonObject root,
                    ParseObject(parser_, request.substr(0, json_size), settings.max_json_depth));
    ReadMember(root["parameters"]["binary_data_output"], all_binary_);
    for (const auto [key, value] : root) {
      if (key == "id") {
        CHAINTAG_ASSIGN(id_, As<std::string_view>(value, "a string as the id"));
      } else if (key == "inputs" || key == "outputs") {
        CHAINTAG_ASSIGN(const JsonArray tensors, As<JsonArray>(value, "a list of tensors"));
        for (const JsonValue tensor : tensors) CHAINTAG_TRY(ReadTensor(tensor, key == "inputs"));
      } else if (key != "parameters" && key != "model_name") {  // KServe's client repeats the name.
        return Invalid("a request has no field {}; it has id, parameters, inputs and outputs",
                       Quoted(key));
      }
    }
    if (!raw_.empty())
      return Invalid("the body has {} that no binary_data_size counts",
                     Counted(raw_.size(), "byte"));
    return FinishDecoding(settings, header.options);
  }

  std::string Encode(const ServedModel& model) override {
    std::string reply = R"({"model_name":)";
    AppendJsonString(model.name(), reply);
    AppendJsonString(id_, reply += fmt::format(R"(,"model_version":"{}","id":)", model.version()));
    const auto next = [&reply]() -> std::string& {
      return reply.back() == '[' ? reply : reply += ',';
    };
    reply += R"(,"outputs":[)";
    std::optional<std::string> raw;
    for (const Tensor& tensor : Outputs(model.info().labels)) {
      next() += fmt::format(R"({{"name":"{}","datatype":"{}","shape":[{}],)", tensor.name,
                            tensor.datatype, tensor.size());
      if (is_binary_.try_emplace(tensor.name, all_binary_).first->second) {
        const size_t before = (raw ? *raw : raw.emplace()).size();
        AppendRaw(tensor, *raw);
        reply += fmt::format(R"("parameters":{{"binary_data_size":{}}}}})", raw->size() - before);
        continue;
      }
      reply += R"("data":[)";
      for (const std::string_view text : tensor.strings) AppendJsonString(text, next());
      for (const int64_t integer : tensor.integers) next() += std::to_string(integer);
      for (const float number : tensor.floats) AppendJsonNumber(number, next());
      reply += "]}";
    }
    reply += "]}\n";
    if (!raw) return reply;
    sizes_.reply = reply.size();
    return std::move(reply += *raw);
  }

 private:
  // Returns whether the member is there, and of that type.
  template <class T>
  static bool ReadMember(const simdjson::simdjson_result<JsonValue>& member, T& value) {
    return member.get(value) == simdjson::SUCCESS;
  }

  absl::Status ReadTensor(JsonValue json, bool is_input) {
    Tensor tensor;
    if (!ReadMember(json["name"], tensor.name)) return Invalid("a tensor needs a name");
    if (!is_input) {
      if (bool binary = false; ReadMember(json["parameters"]["binary_data"], binary))
        is_binary_[tensor.name] = binary;
      return AddOutput(tensor.name);
    }
    JsonValue shape;
    JsonValue data;
    uint64_t raw_size = 0;
    const bool is_raw = ReadMember(json["parameters"]["binary_data_size"], raw_size);
    if (!ReadMember(json["datatype"], tensor.datatype) || !ReadMember(json["shape"], shape) ||
        ReadMember(json["data"], data) == is_raw)
      return Invalid("an input needs a datatype, a shape, and either data or a binary_data_size");
    CHAINTAG_TRY(Flatten(shape, "a whole number", tensor.shape));
    if (raw_size > raw_.size()) {
      return Invalid(
          "the binary_data_size of {} runs past the body. Is Inference-Header-Content-Length set?",
          Quoted(tensor.name));
    }
    CHAINTAG_TRY(is_raw                       ? ReadRaw(raw_.substr(0, raw_size), tensor)
                 : tensor.datatype == "BYTES" ? Flatten(data, "a string", tensor.strings)
                                              : Flatten(data, "a whole number", tensor.integers));
    raw_.remove_prefix(raw_size);
    return AddInput(std::move(tensor));
  }

  // The parser has bounded the depth.
  template <class T>
  static absl::Status Flatten(JsonValue json, std::string_view what, std::vector<T>& elements) {
    if (JsonArray items; json.get(items) == simdjson::SUCCESS) {
      for (const JsonValue item : items) CHAINTAG_TRY(Flatten(item, what, elements));
      return absl::OkStatus();
    }
    CHAINTAG_ASSIGN(elements.emplace_back(), As<T>(json, what));
    return absl::OkStatus();
  }

  const std::string model_;
  const std::string version_;
  JsonSizes& sizes_;
  simdjson::dom::parser parser_;
  std::string_view raw_;  // What the inputs so far have left of it.
  bool all_binary_ = false;
  std::map<std::string_view, bool> is_binary_;  // For the outputs that say.
  std::string_view id_;
};

}  // namespace

std::unique_ptr<Job> MakeInferJob() { return std::make_unique<ProtoInferJob>(); }

std::unique_ptr<Job> MakeJsonInferJob(std::string model, std::string version, JsonSizes& sizes) {
  return std::make_unique<JsonInferJob>(std::move(model), std::move(version), sizes);
}

}  // namespace chaintag
