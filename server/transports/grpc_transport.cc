#include <absl/container/flat_hash_map.h>
#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/security/tls_credentials_options.h>

#include <deque>

#include "chaintag/v1/tagger.grpc.pb.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "inference/inference.grpc.pb.h"
#include "server/transports/grpc_calls.h"
#include "server/transports/grpc_internals.h"
#include "server/transports/sockets.h"
#include "server/transports/transport.h"

namespace chaintag {
namespace {

namespace health = grpc::health::v1;

// A generated service whose methods are all asked for by number, with raw messages.
template <class Generated>
class RawService final : public Generated::Service {
 public:
  RawService() {
    for (int method = 0; method < Descriptor().method_count(); ++method) {
      this->MarkMethodStreamed(method, nullptr);
      this->MarkMethodRaw(method);
    }
  }

  auto Method(const char* name) {
    return [this, method = Descriptor().FindMethodByName(name)->index()](
               auto* context, auto* stream, auto* queue, void* tag) {
      this->RequestAsyncBidiStreaming(method, context, stream, queue, queue, tag);
    };
  }

 private:
  static const google::protobuf::ServiceDescriptor& Descriptor() {
    return *google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(
        Generated::service_full_name());
  }
};

// Makes a function of bytes out of one from a Request to a Response, or to an error.
template <class Request, class Response, class Answer>
auto Decoding(Answer answer) {
  return [answer](std::string_view bytes) -> absl::StatusOr<std::string> {
    Request request;
    if (!request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
      return Invalid("the message is not valid for this method");
    CHAINTAG_ASSIGN(const Response response, absl::StatusOr<Response>(answer(request)));
    return response.SerializeAsString();
  };
}

template <class Response>
Response Readiness(bool ready) {
  Response response;
  response.set_ready(ready);
  return response;
}

// The whole server and each of its services are serving when it is ready. "liveness" always is.
health::HealthCheckResponse HealthOf(const Services& services, const std::string& name) {
  using Response = health::HealthCheckResponse;
  Response response;
  const bool is_ours = name.empty() || name == v1::Tagger::service_full_name() ||
                       name == inference::GRPCInferenceService::service_full_name();
  response.set_status(name == "liveness" || (is_ours && services.IsReady()) ? Response::SERVING
                      : is_ours ? Response::NOT_SERVING
                                : Response::SERVICE_UNKNOWN);
  return response;
}

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const Settings& settings,
                                                        const Credentials::TlsFiles& files) {
  if (settings.tls_cert.empty()) return grpc::InsecureServerCredentials();
  constexpr unsigned kRereadSeconds = 1;
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          files.key.path(), files.certificate.path(),
          settings.tls_client_ca.empty() ? "" : files.client_authority.path(), kRereadSeconds));
  options.watch_identity_key_cert_pairs();
  if (!settings.tls_client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

void SetLimits(const Settings& settings, grpc::ServerBuilder& builder) {
  const auto milliseconds = [](double seconds) { return static_cast<int>(1000 * seconds); };
  builder.SetMaxReceiveMessageSize(static_cast<int>(settings.max_message_bytes));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                             static_cast<int>(settings.max_streams));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                             milliseconds(settings.io_timeout));
  // Clients then connect again, and so find new replicas. Calls under way are not cut short.
  if (settings.max_connection_age > 0)
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                               milliseconds(settings.max_connection_age));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, milliseconds(60));
  // No limit. A ping costs less than a call, and to punish it would end the calls beside it.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // A compressed message would be inflated whole before its size is checked.
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  // Reflection is the one service that takes a thread for each call.
  constexpr int kReflectionThreads = 16;
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kReflectionThreads));
}

class GrpcTransport final : public Transport {
 public:
  explicit GrpcTransport(Services& services) : services_(services) {
    // It is never shut down, which after a large reply can take ten seconds and gains nothing.
    grpc_init();
    // A client that reads slowly may have megabytes in its own buffers, and still be writing.
    LingerAfterGrpc(&services.lingerer, services.settings.io_timeout);
  }
  ~GrpcTransport() override {
    LingerAfterGrpc(nullptr, 0);
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
    for (CallQueue& queue : queues_) queue.Stop();
  }

  absl::Status Start() {
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    SetLimits(services_.settings, builder);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        CredentialsFor(services_.settings, services_.credentials.tls_files()));
    builder.RegisterService(&tagger_).RegisterService(&health_).RegisterService(&inference_);
    for (size_t thread = 0; thread < services_.settings.threads; ++thread)
      queues_.emplace_back(services_, builder.AddCompletionQueue());
    server_ = builder.BuildAndStart();
    if (!server_)
      return absl::InternalError("gRPC would not start; GRPC_VERBOSITY=ERROR shows why");
    DefineMethods();
    for (CallQueue& queue : queues_) {
      // Enough that a burst finds calls waiting for it.
      constexpr size_t kJobsAwaited = 16;
      for (const GrpcMethod& method : methods_) {
        for (size_t i = 0; i < (method.make_job ? kJobsAwaited : 1); ++i) queue.Await(method);
      }
      queue.Start();
    }
    return absl::OkStatus();
  }

  void Take(int socket) override {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    // Newer gRPC insists on a listener, and asks it only for its address.
    connection.listener_fd = connection.fd = socket;
    {
      const std::lock_guard lock(mutex_);
      sockets_[PeerPort(socket)] = socket;
    }
    acceptor_->HandleNewConnection(&connection);
  }

  absl::flat_hash_set<uint16_t> BusyPeers() override {
    absl::flat_hash_set<uint16_t> ports;
    EachCall([&](OpenCall& call) { ports.insert(call.PeerPort()); });
    return ports;
  }

  void Tick() override {
    EachCall([](OpenCall& call) { call.CancelIfStalled(); });
  }

  // gRPC does not say which calls it holds input for. The suspects are on connections that have
  // been sending, and streams go last, since one that is idle looks the same.
  void ShedUploads() override {
    constexpr size_t kLeastSent = size_t{256} << 10;
    const auto is_suspect = [&](const OpenCall& call, bool of_streams) {
      if (of_streams ? call.shape() != GrpcMethod::Shape::kStream
                     : call.shape() == GrpcMethod::Shape::kStream || !call.IsUploading())
        return false;
      const SocketFacts facts = ConnectionOf(call);
      return facts.received > kLeastSent && facts.since_input < std::chrono::seconds(1);
    };
    size_t uploads = 0;
    size_t received = 0;
    EachCall([&](OpenCall& call) {
      if (!is_suspect(call, false)) return;
      ++uploads;
      received += ConnectionOf(call).received;
    });
    const Budget& budget = services_.budget;
    const bool is_to_blame_alone =
        uploads == 1 && budget.bytes_in_flight() == 0 && received > budget.limit() / 4;
    const absl::Status status =
        is_to_blame_alone ? TooLarge("the request is too large for the server's --max-memory")
                          : Overloaded("its memory is in use");
    EachCall([&](OpenCall& call) {
      if (is_suspect(call, uploads == 0)) call.Shed(status);
    });
  }

  void Drain() override { SendGoaways(*server_); }

 private:
  SocketFacts ConnectionOf(const OpenCall& call) {
    const std::lock_guard lock(mutex_);
    const auto found = sockets_.find(call.PeerPort());
    return found == sockets_.end() ? SocketFacts() : SocketFacts::Of(found->second);
  }

  void EachCall(absl::FunctionRef<void(OpenCall&)> visit) {
    for (CallQueue& queue : queues_) queue.EachCall(visit);
  }

  template <class Request, class Response, class Ask, class Answer>
  void Define(const Ask& request, bool is_probe, Answer answer) {
    methods_.push_back(
        {.request = request, .is_probe = is_probe, .answer = Decoding<Request, Response>(answer)});
  }

  void DefineMethods() {
    namespace infer = inference;
    const Services& services = services_;
    methods_.push_back({.request = tagger_.Method("Tag"), .make_job = MakeProtoJob});
    methods_.push_back({.request = tagger_.Method("TagStream"),
                        .shape = GrpcMethod::Shape::kStream,
                        .make_job = MakeProtoJob});
    Define<v1::ListModelsRequest, v1::ListModelsResponse>(
        tagger_.Method("ListModels"), false,
        [&](const auto& /*request*/) { return services.ListModels(); });

    Define<health::HealthCheckRequest, health::HealthCheckResponse>(
        health_.Method("Check"), true,
        [&](const auto& request) -> absl::StatusOr<health::HealthCheckResponse> {
          health::HealthCheckResponse response = HealthOf(services, request.service());
          if (response.status() == health::HealthCheckResponse::SERVICE_UNKNOWN)
            return absl::NotFoundError("there is no such service");
          return response;
        });
    Define<health::HealthCheckRequest, health::HealthCheckResponse>(
        health_.Method("Watch"), true,
        [&](const auto& request) { return HealthOf(services, request.service()); });
    methods_.back().shape = GrpcMethod::Shape::kWatch;

    methods_.push_back({.request = inference_.Method("ModelInfer"), .make_job = MakeInferJob});
    Define<infer::ServerLiveRequest, infer::ServerLiveResponse>(
        inference_.Method("ServerLive"), true, [](const auto& /*request*/) {
          infer::ServerLiveResponse response;
          response.set_live(true);
          return response;
        });
    Define<infer::ServerReadyRequest, infer::ServerReadyResponse>(
        inference_.Method("ServerReady"), true, [&](const auto& /*request*/) {
          return Readiness<infer::ServerReadyResponse>(services.IsReady());
        });
    Define<infer::ModelReadyRequest, infer::ModelReadyResponse>(
        inference_.Method("ModelReady"), true, [&](const auto& request) {
          return Readiness<infer::ModelReadyResponse>(
              services.IsModelReady(request.name(), request.version()));
        });
    Define<infer::ServerMetadataRequest, infer::ServerMetadataResponse>(
        inference_.Method("ServerMetadata"), false,
        [](const auto& /*request*/) { return Services::ServerMetadata(); });
    Define<infer::ModelMetadataRequest, infer::ModelMetadataResponse>(
        inference_.Method("ModelMetadata"), false, [&](const auto& request) {
          return services.ModelMetadata(request.name(), request.version());
        });
  }

  Services& services_;
  RawService<v1::Tagger> tagger_;
  RawService<health::Health> health_;
  RawService<inference::GRPCInferenceService> inference_;
  std::deque<GrpcMethod> methods_;
  std::deque<CallQueue> queues_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
  std::mutex mutex_;
  absl::flat_hash_map<uint16_t, int> sockets_;  // The latest from each client port.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> StartGrpc(Services& services) {
  auto transport = std::make_unique<GrpcTransport>(services);
  CHAINTAG_TRY(transport->Start());
  return transport;
}

}  // namespace chaintag
