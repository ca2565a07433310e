#include <future>

#include "model/store/info_json.h"
#include "proto/convert.h"
#include "server/admission/dispatcher.h"
#include "tests/fuzz/targets.h"

namespace chaintag {
namespace {

absl::StatusOr<std::string> Serve(std::unique_ptr<Job> job, std::string_view request) {
  struct Server {
    Settings settings;
    Metrics metrics;
    Budget budget{settings};
    Registry registry{settings, budget, metrics};
    Dispatcher dispatcher{settings, registry, budget, metrics};
  };
  static Server* const kServer = [] {
    ConfigureGrpcRuntime();
    auto* server = new Server;
    server->settings.models = CHAINTAG_FROZEN_MODELS;
    server->settings.max_reply_bytes = 1 << 20;
    Require(server->registry.Start().ok(), "the models load");
    return server;
  }();
  Lease lease(kServer->budget);
  const auto reply = std::make_shared<std::promise<absl::StatusOr<std::string>>>();
  auto answered = reply->get_future();
  kServer->dispatcher.Submit(
      {std::move(job), request, "", &lease, {}, [reply](absl::StatusOr<std::string> outcome) {
         reply->set_value(std::move(outcome));
       }});
  return answered.get();
}

}  // namespace

void FuzzJsonRequest(std::string_view body) {
  const absl::StatusOr<std::string> tagged = Serve(MakeJsonJob(), body);
  Require(!tagged.ok() || Json::accept(*tagged), "a reply is JSON");
  // What follows a zero byte stands for raw tensors.
  JsonSizes sizes{.request = std::min(body.find('\0'), body.size()), .reply = {}};
  const absl::StatusOr<std::string> inferred = Serve(MakeJsonInferJob("word", "", sizes), body);
  Require(!inferred.ok() || Json::accept(inferred->substr(0, sizes.reply.value_or(SIZE_MAX))),
          "a reply begins with JSON");
}

void FuzzProtoRequest(std::string_view message) {
  const absl::StatusOr<std::string> reply = Serve(MakeProtoJob(), message);
  Require(!reply.ok() || v1::TagResponse().ParseFromString(*reply), "a reply is a TagResponse");
  Serve(MakeInferJob(), message).IgnoreError();
}

}  // namespace chaintag
