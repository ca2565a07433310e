// The C++ client library.
#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "chaintag/v1/tagger.grpc.pb.h"
#include "model/core/status.h"

namespace chaintag {

struct ClientOptions {
  // Each is HOST:PORT. Calls go round all of them, and round all the addresses of one name.
  std::vector<std::string> servers{"127.0.0.1:50051"};
  // TLS is on if any of these five is set. The first alone trusts the system's authorities.
  bool tls = false;
  std::string tls_ca = {};
  std::string tls_cert = {};
  std::string tls_key = {};
  std::string tls_server_name = {};
  std::string token_file = {};
  // How long to go on retrying overload and lost connections.
  std::chrono::duration<double> retry_for{60};
  // For each attempt; 0 is no limit.
  std::chrono::duration<double> timeout{0};
  // Told the error when a call first has to be retried.
  std::function<void(const absl::Status&)> on_retry = {};
};

// Threads may share one. RESOURCE_EXHAUSTED is overload, and OUT_OF_RANGE a request that is too
// large.
class Client {
 public:
  // Connects at the first call.
  static absl::StatusOr<Client> Create(ClientOptions options);

  absl::Status Tag(const v1::TagRequest& request, v1::TagResponse& response) const;
  // The same, with the response still encoded.
  absl::Status Tag(const v1::TagRequest& request, grpc::Slice& response) const;
  absl::StatusOr<v1::ListModelsResponse> ListModels() const;
  // OK if the server is ready or, with `only_live`, if it answers at all. It is not retried.
  absl::Status CheckHealth(bool only_live) const;

  // Repeats `attempt` with growing pauses while it fails in a way that may pass.
  absl::Status Retrying(const std::function<absl::Status()>& attempt) const;

  // For calls of one's own.
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  void Prepare(grpc::ClientContext& context) const;

 private:
  absl::Status Attempt(const std::function<grpc::Status(grpc::ClientContext*)>& call) const;

  ClientOptions options_;
  std::string authorization_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::Tagger::Stub> stub_;
};

}  // namespace chaintag
