#include "server/services.h"

#include "proto/convert.h"

namespace chaintag {

v1::ListModelsResponse Services::ListModels() const {
  v1::ListModelsResponse response;
  const std::shared_ptr<const Catalog> catalog = registry.catalog();
  for (const ModelVersion& each : catalog->versions) {
    v1::Model& model = *response.add_models();
    model.set_name(each.name);
    model.set_version(each.version);
    model.set_error(each.error);
    model.set_is_default(each.is_default);
    if (!each.served) continue;
    model.set_ready(true);
    model.set_checksum(each.served->checksum());
    ToProto(each.served->info(), model);
    model.set_example(each.served->example());
  }
  return response;
}

inference::ServerMetadataResponse Services::ServerMetadata() {
  inference::ServerMetadataResponse response;
  response.set_name("chaintag");
  response.set_version(CHAINTAG_VERSION);
  response.add_extensions("binary_tensor_data");
  return response;
}

absl::StatusOr<inference::ModelMetadataResponse> Services::ModelMetadata(
    std::string_view name, std::string_view version) const {
  const std::shared_ptr<const Catalog> catalog = registry.catalog();
  CHAINTAG_ASSIGN(const auto model, catalog->Find(name, version));
  inference::ModelMetadataResponse response;
  response.set_name(model->name());
  response.set_platform("chaintag");
  for (const ModelVersion& each : catalog->versions) {
    if (each.name == model->name() && each.served) response.add_versions(each.version);
  }
  const auto describe = [](auto* tensor, const char* tensor_name, const char* datatype) {
    tensor->set_name(tensor_name);
    tensor->set_datatype(datatype);
    tensor->add_shape(-1);
    return tensor;
  };
  const InputSpec& input = model->info().input;
  auto* tokens = describe(response.add_inputs(), "tokens", "BYTES");
  if (input.columns > 1) tokens->add_shape(static_cast<int64_t>(input.columns));
  describe(response.add_inputs(), "lengths", "INT32");
  if (input.tokenizer != Tokenizer::kNone) describe(response.add_inputs(), "text", "BYTES");
  describe(response.add_outputs(), "labels", "BYTES");
  describe(response.add_outputs(), "confidence", "FP32");
  describe(response.add_outputs(), "lengths", "INT32");
  describe(response.add_outputs(), "tokens", "BYTES");
  return response;
}

}  // namespace chaintag
