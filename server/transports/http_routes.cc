#include "server/transports/http_routes.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "model/core/text.h"
#include "proto/convert.h"
#include "server/transports/access.h"

namespace chaintag {
namespace {

std::string PercentDecoded(std::string_view text) {
  std::string escaped;
  for (const char byte : text)
    escaped += byte == '%' ? "\\x" : byte == '\\' ? "\\\\" : std::string(1, byte);
  return UnescapeBytes(escaped).value_or(std::string(text));
}

HttpReply Verdict(std::string_view key, bool value, std::string_view members = "") {
  return {value ? 200U : 503U, fmt::format("{{{}\"{}\":{}}}\n", members, key, value)};
}

HttpReply Page(std::string_view name) {
  const std::string_view type = name.ends_with(".js")     ? "text/javascript; charset=utf-8"
                                : name.ends_with(".json") ? "application/json"
                                : name.ends_with(".css")  ? "text/css; charset=utf-8"
                                                          : "text/html; charset=utf-8";
  return {200,
          std::string(PlaygroundFile(name)),
          type,
          {{"Content-Security-Policy",
            "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"}}};
}

// The protocol's shapes are numbers, where protobuf's JSON makes strings of 64-bit ones.
HttpReply MetadataReply(const absl::StatusOr<inference::ModelMetadataResponse>& metadata) {
  if (!metadata.ok()) return ErrorReply(metadata.status());
  nlohmann::json json = nlohmann::json::parse(ToJson(*metadata));
  for (const char* side : {"inputs", "outputs"}) {
    for (nlohmann::json& tensor : json[side]) {
      for (nlohmann::json& extent : tensor["shape"]) extent = std::stoll(extent.get<std::string>());
    }
  }
  return {200, json.dump()};
}

// A path under /v2/models.
struct ModelPath {
  std::string model;
  std::string version;
  std::string action;

  bool Parse(std::string_view path) {
    static const RE2 kPath(R"(/v2/models/([^/]+)(?:/versions/([^/]+))?(?:/(ready|infer))?)",
                           RE2::Latin1);
    if (!RE2::FullMatch({path.data(), path.size()}, kPath, &model, &version, &action)) return false;
    model = PercentDecoded(model);
    return true;
  }
};

// The routes that hold nothing private, and so need no token or certificate.
std::optional<HttpReply> OpenRoute(const Services& services, std::string_view path,
                                   const ModelPath& of_model) {
  if (path == "/healthz" || path == "/v2/health/live") return Verdict("live", true);
  if (path == "/readyz" || path == "/v2/health/ready") return Verdict("ready", services.IsReady());
  if (of_model.action == "ready") {
    std::string name = R"("name":)";
    AppendJsonString(IsUtf8(of_model.model) ? of_model.model : EscapeBytes(of_model.model), name);
    return Verdict("ready", services.IsModelReady(of_model.model, of_model.version), name + ',');
  }
  if (path == "/playground.json")
    return HttpReply{200, fmt::format(R"({{"grpc_port":{},"max_nbest":{}}})", services.grpc_port,
                                      services.settings.max_nbest)};
  const std::string_view file =
      path == "/" ? "index.html" : path.substr(std::min<size_t>(1, path.size()));
  if (!PlaygroundFile(file).empty()) return Page(file);
  return std::nullopt;
}

std::optional<HttpReply> GuardedRoute(Services& services, std::string_view path,
                                      const ModelPath& of_model) {
  if (path == "/metrics")
    return HttpReply{200, services.RenderMetrics(), "text/plain; version=0.0.4; charset=utf-8"};
  if (path == "/v1/models") return HttpReply{200, ToJson(services.ListModels()) + '\n'};
  if (path == "/v2" || path == "/v2/") return HttpReply{200, ToJson(Services::ServerMetadata())};
  if (!of_model.model.empty() && of_model.action.empty())
    return MetadataReply(services.ModelMetadata(of_model.model, of_model.version));
  return std::nullopt;
}

HttpReply WrongMethod(std::string_view allowed) {
  HttpReply reply = ErrorReply(Invalid("this path takes only {}", allowed), 405);
  reply.headers.emplace_back("Allow", allowed);
  return reply;
}

}  // namespace

HttpReply ErrorReply(const absl::Status& error, unsigned status) {
  using Code = absl::StatusCode;
  static const std::map<Code, unsigned> kStatuses{
      {Code::kInvalidArgument, 400},   {Code::kFailedPrecondition, 400},
      {Code::kUnauthenticated, 401},   {Code::kNotFound, 404},
      {Code::kDeadlineExceeded, 408},  {Code::kOutOfRange, 413},
      {Code::kResourceExhausted, 429}, {Code::kCancelled, 503},
      {Code::kUnavailable, 503},       {Code::kPermissionDenied, 403}};
  HttpReply reply{status != 0                        ? status
                  : kStatuses.contains(error.code()) ? kStatuses.at(error.code())
                                                     : 500,
                  R"({"error":)"};
  AppendJsonString(MessageOf(error), reply.body);
  reply.body += fmt::format(",\"code\":\"{}\"}}\n", absl::StatusCodeToString(error.code()));
  if (reply.status == 429 || reply.status == 503) reply.headers.emplace_back("Retry-After", "1");
  if (reply.status == 401) reply.headers.emplace_back("WWW-Authenticate", "Bearer");
  return reply;
}

void AddCorsHeaders(std::string_view origin, const Settings& settings, HttpReply& reply) {
  if (settings.allowed_origins.empty()) return;
  reply.headers.emplace_back("Vary", "Origin");
  if (!IsAllowedOrigin(origin, settings)) return;
  reply.headers.emplace_back("Access-Control-Allow-Origin", origin);
  reply.headers.emplace_back("Access-Control-Expose-Headers", "*");
}

HttpRoute Route(Services& services, const HttpHead& head, JsonSizes& sizes) {
  const auto refuse = [&](const absl::Status& status) {
    services.dispatcher.CountRefusal("http", head.request_id, status);
    return HttpRoute{.reply = ErrorReply(status)};
  };
  absl::Status welcome =
      services.is_on_loopback ? CheckHost(head.host, services.settings) : absl::OkStatus();
  welcome.Update(CheckOrigin(head.origin, head.host, services.settings));
  if (!welcome.ok()) return refuse(welcome);
  // A browser asks this first, and without its token.
  if (head.method == "OPTIONS" && !head.origin.empty()) {
    return {.reply = {.content_type = "text/plain",
                      .headers = {{"Access-Control-Allow-Headers", "authorization, *"},
                                  {"Access-Control-Max-Age", "600"}}}};
  }

  const std::string_view path = head.target.substr(0, head.target.find('?'));
  const bool is_get = head.method == "GET" || head.method == "HEAD";
  const auto only_get = [is_get](HttpReply reply) {
    return HttpRoute{.reply = is_get ? std::move(reply) : WrongMethod("GET")};
  };
  ModelPath of_model;
  if (path.starts_with("/v2/models/") && !of_model.Parse(path)) of_model = {};
  if (std::optional<HttpReply> reply = OpenRoute(services, path, of_model))
    return only_get(*std::move(reply));

  const bool lacks_certificate =
      !services.settings.tls_client_ca.empty() && !head.has_client_certificate;
  const absl::Status allowed = lacks_certificate
                                   ? absl::UnauthenticatedError("this needs a client certificate")
                                   : services.credentials.CheckToken(head.authorization);
  if (!allowed.ok()) return refuse(allowed);
  if (std::optional<HttpReply> reply = GuardedRoute(services, path, of_model))
    return only_get(*std::move(reply));
  if (path != "/v1/tag" && of_model.action != "infer")
    return {.reply = ErrorReply(
                absl::NotFoundError("there is no such path; see POST /v1/tag and GET /v1/models"))};
  if (head.method != "POST") return {.reply = WrongMethod("POST")};
  if (head.is_compressed)
    return {.reply = ErrorReply(Invalid("compressed requests are not accepted"), 415)};
  return {.job = path == "/v1/tag" ? MakeJsonJob()
                                   : MakeJsonInferJob(of_model.model, of_model.version, sizes)};
}

}  // namespace chaintag
