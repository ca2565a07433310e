#include "client/client.h"

#include <fmt/ranges.h>
#include <grpcpp/generic/generic_stub.h>
#include <netdb.h>

#include <random>
#include <thread>

#include "grpc/health/v1/health.grpc.pb.h"
#include "model/core/file.h"
#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/corpus/text_reader.h"
#include "proto/convert.h"

namespace chaintag {
namespace {

struct HostAndPort {
  std::string host;
  std::string port;
};

absl::StatusOr<HostAndPort> SplitAddress(const std::string& server) {
  const size_t colon = server.rfind(':');
  if (colon == std::string::npos || colon == 0 ||
      !ParseNumber<uint16_t>(std::string_view(server).substr(colon + 1)) || server.contains('/')) {
    return Invalid("the server {} is not HOST:PORT, such as localhost:50051", Quoted(server));
  }
  const size_t bracket = server.starts_with('[') ? 1 : 0;
  return HostAndPort{server.substr(bracket, colon - 2 * bracket), server.substr(colon + 1)};
}

// gRPC looks up one name by itself, but takes a list only as addresses of one family.
absl::StatusOr<std::string> TargetOf(const std::vector<std::string>& servers) {
  if (servers.size() == 1) return "dns:///" + servers[0];
  const bool version6 = servers[0].starts_with('[');
  std::vector<std::string> addresses;
  for (const std::string& server : servers) {
    CHAINTAG_ASSIGN(const HostAndPort parts, SplitAddress(server));
    addrinfo hints{};
    hints.ai_family = version6 ? AF_INET6 : AF_INET;
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(parts.host.c_str(), nullptr, &hints, &found); error != 0)
      return Invalid("cannot find {}: {}", server, gai_strerror(error));
    for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
      std::array<char, NI_MAXHOST> host{};
      getnameinfo(each->ai_addr, each->ai_addrlen, host.data(), host.size(), nullptr, 0,
                  NI_NUMERICHOST);
      addresses.push_back(
          fmt::format(fmt::runtime(version6 ? "[{}]:{}" : "{}:{}"), host.data(), parts.port));
    }
    freeaddrinfo(found);
  }
  return fmt::format("{}:{}", version6 ? "ipv6" : "ipv4", fmt::join(addresses, ","));
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> CredentialsFor(
    const ClientOptions& options) {
  grpc::SslCredentialsOptions tls;
  bool secure = options.tls || !options.tls_server_name.empty();
  for (const auto& [path, content] : {std::pair{&options.tls_ca, &tls.pem_root_certs},
                                      std::pair{&options.tls_cert, &tls.pem_cert_chain},
                                      std::pair{&options.tls_key, &tls.pem_private_key}}) {
    if (path->empty()) continue;
    secure = true;
    CHAINTAG_ASSIGN(*content, ReadBytes(*path));
    if (!content->contains("-----BEGIN ")) return Invalid("{}: it is not in PEM form", *path);
  }
  if (options.tls_cert.empty() != options.tls_key.empty())
    return Invalid("a client certificate and its key go together");
  return secure ? grpc::SslCredentials(tls) : grpc::InsecureChannelCredentials();
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  CHAINTAG_ASSIGN(const std::string text, ReadTextFile(path));
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = Trim(TakeUntil(rest, '\n'));
    if (line.empty() || line.starts_with('#')) continue;
    if (!IsAscii(line) ||
        std::any_of(line.begin(), line.end(), [](char byte) { return byte < ' ' || byte > '~'; }))
      break;
    return std::string(line);
  }
  return Invalid("{}: its first line must be a token, in printable ASCII", path);
}

// A connection lost in mid-call shows as any of the last three.
bool MayPass(const absl::Status& status) {
  return absl::IsResourceExhausted(status) || absl::IsUnavailable(status) ||
         absl::IsCancelled(status) || absl::IsUnknown(status);
}

}  // namespace

absl::StatusOr<Client> Client::Create(ClientOptions options) {
  if (options.servers.empty()) return Invalid("name a server");
  Client client;
  CHAINTAG_ASSIGN(const HostAndPort first, SplitAddress(options.servers[0]));
  CHAINTAG_ASSIGN(const std::string target, TargetOf(options.servers));
  CHAINTAG_ASSIGN(const auto credentials, CredentialsFor(options));
  if (!options.token_file.empty()) {
    CHAINTAG_ASSIGN(const std::string token, ReadToken(options.token_file));
    client.authorization_ = "Bearer " + token;
  }
  grpc::ChannelArguments arguments;
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetMaxSendMessageSize(kMaxMessageBytes);
  arguments.SetSslTargetNameOverride(options.tls_server_name.empty() ? first.host
                                                                     : options.tls_server_name);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Otherwise http_proxy would be given even the calls to this machine.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  // These find a server that has vanished without closing its connections.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  client.channel_ = grpc::CreateCustomChannel(target, credentials, arguments);
  client.stub_ = v1::Tagger::NewStub(client.channel_);
  client.options_ = std::move(options);
  return client;
}

void Client::Prepare(grpc::ClientContext& context) const {
  if (!authorization_.empty()) context.AddMetadata("authorization", authorization_);
  if (options_.timeout.count() > 0)
    context.set_deadline(std::chrono::system_clock::now() +
                         std::chrono::duration_cast<std::chrono::microseconds>(options_.timeout));
}

absl::Status Client::Attempt(const std::function<grpc::Status(grpc::ClientContext*)>& call) const {
  grpc::ClientContext context;
  Prepare(context);
  const grpc::Status status = call(&context);
  if (status.ok()) return absl::OkStatus();
  return At(fmt::format("{}", fmt::join(options_.servers, ",")),
            FromGrpc(status, context.GetServerTrailingMetadata().contains(kRetryTrailer)));
}

absl::Status Client::Retrying(const std::function<absl::Status()>& attempt) const {
  using Seconds = std::chrono::duration<double>;
  absl::Status status = attempt();
  if (!MayPass(status) || options_.retry_for.count() == 0) return status;
  if (options_.on_retry) options_.on_retry(status);
  const auto give_up_at = std::chrono::steady_clock::now() + options_.retry_for;
  std::random_device random;
  for (Seconds pause(0.05); MayPass(status) && std::chrono::steady_clock::now() < give_up_at;
       pause = std::min(2 * pause, Seconds(1))) {
    // Clients that failed together should not come back together.
    std::this_thread::sleep_for(pause * std::uniform_real_distribution(0.5, 1.0)(random));
    status = attempt();
  }
  return MayPass(status) ? At(fmt::format("gave up after {:g} s", options_.retry_for.count()),
                              absl::DeadlineExceededError(status.message()))
                         : status;
}

absl::Status Client::Tag(const v1::TagRequest& request, v1::TagResponse& response) const {
  return Retrying([&] {
    return Attempt(
        [&](grpc::ClientContext* context) { return stub_->Tag(context, request, &response); });
  });
}

absl::Status Client::Tag(const v1::TagRequest& request, grpc::Slice& response) const {
  const grpc::Slice bytes(request.SerializeAsString());
  const auto call = [&](grpc::ClientContext* context) {
    grpc::CompletionQueue queue;
    const auto reader = grpc::GenericStub(channel_).PrepareUnaryCall(
        context, fmt::format("/{}/Tag", v1::Tagger::service_full_name()),
        grpc::ByteBuffer(&bytes, 1), &queue);
    grpc::ByteBuffer reply;
    grpc::Status status;
    void* tag = &status;
    bool is_done = false;
    reader->StartCall();
    reader->Finish(&reply, &status, tag);
    queue.Next(&tag, &is_done);
    return status.ok() ? reply.DumpToSingleSlice(&response) : status;
  };
  return Retrying([&] { return Attempt(call); });
}

absl::StatusOr<v1::ListModelsResponse> Client::ListModels() const {
  v1::ListModelsResponse response;
  CHAINTAG_TRY(Retrying([&] {
    return Attempt(
        [&](grpc::ClientContext* context) { return stub_->ListModels(context, {}, &response); });
  }));
  return response;
}

absl::Status Client::CheckHealth(bool only_live) const {
  namespace health = grpc::health::v1;
  health::HealthCheckRequest request;
  if (only_live) request.set_service("liveness");
  health::HealthCheckResponse response;
  CHAINTAG_TRY(Attempt([&](grpc::ClientContext* context) {
    return health::Health::NewStub(channel_)->Check(context, request, &response);
  }));
  return response.status() == health::HealthCheckResponse::SERVING
             ? absl::OkStatus()
             : absl::UnavailableError("the server is not ready");
}

}  // namespace chaintag
