// The conversion between the API's messages and the core types, less what is in wire.h.
// Each overwrites its output.
#pragma once

#include <grpcpp/support/status.h>

#include "chaintag/v1/tagger.pb.h"
#include "model/core/model_info.h"
#include "model/core/options.h"

namespace chaintag {

void ToProto(const Sequence& sequence, v1::Sequence& message);

absl::Status FromProto(const v1::Options& message, Options& options);
void ToProto(const Options& options, v1::Options& message);

absl::StatusOr<ModelInfo> FromProto(const v1::Model& message);
// Sets only the fields that `info` has.
void ToProto(const ModelInfo& info, v1::Model& message);

// With every field, under its name in the .proto file.
std::string ToJson(const google::protobuf::Message& message);

// On the wire, overload and a request that is too large are both RESOURCE_EXHAUSTED. Overload has
// this trailer, which gRPC's own retries obey. In this process, too large is OUT_OF_RANGE.
inline constexpr const char* kRetryTrailer = "grpc-retry-pushback-ms";
grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status, bool has_retry_trailer);

// Call before anything else of gRPC's.
void ConfigureGrpcRuntime();

}  // namespace chaintag
