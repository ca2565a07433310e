#pragma once

#include <atomic>

#include "chaintag/v1/tagger.pb.h"
#include "inference/inference.pb.h"
#include "server/admission/dispatcher.h"
#include "server/transports/credentials.h"
#include "server/transports/lingerer.h"

namespace chaintag {

// All that the transports share, and the answers that need no worker. Any thread may call it.
struct Services {
  explicit Services(Settings given) : settings(std::move(given)) {}

  const Settings settings;
  Metrics metrics;
  Credentials credentials{settings};
  Budget budget{settings};
  Registry registry{settings, budget, metrics};
  Dispatcher dispatcher{settings, registry, budget, metrics};
  Lingerer lingerer{settings};
  std::atomic<bool> draining = false;  // It is no longer ready.
  std::atomic<bool> closing = false;   // Its ports have closed too.
  // As bound, before any call.
  uint16_t grpc_port = 0;
  bool is_on_loopback = false;

  bool IsReady() const { return !draining && registry.catalog()->HasReadyModel(); }
  bool IsModelReady(std::string_view name, std::string_view version) const {
    return !draining && registry.catalog()->Find(name, version).ok();
  }
  v1::ListModelsResponse ListModels() const;
  static inference::ServerMetadataResponse ServerMetadata();
  absl::StatusOr<inference::ModelMetadataResponse> ModelMetadata(std::string_view name,
                                                                 std::string_view version) const;
  std::string RenderMetrics() {
    return metrics.Render({dispatcher.queued_calls(), budget.bytes_in_flight(),
                           budget.memory_held(), budget.limit(), IsReady()});
  }
};

}  // namespace chaintag
