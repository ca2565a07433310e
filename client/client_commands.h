// The commands of `chaintag-client`, with their flags parsed.
#pragma once

#include "client/load.h"
#include "client/remote_model.h"
#include "model/console/tag_files.h"

namespace chaintag {

struct ClientFlags {
  ClientOptions connection;
  ModelChoice model;
  TagFlags data;
  size_t batch_size = 0;   // 0 for the command's default.
  size_t concurrency = 0;  // The same.
  LoadOptions load;
  bool json = false;
  bool only_live = false;
};

absl::Status RunRemoteTag(const Client& client, const ClientFlags& flags);
absl::Status RunBench(const Client& client, const ClientFlags& flags);
absl::Status RunModels(const Client& client, const ClientFlags& flags);
absl::Status RunHealth(const Client& client, const ClientFlags& flags);

}  // namespace chaintag
