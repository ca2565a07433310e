#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>

#include "server/settings.h"

namespace chaintag {

void StartServerLog(const Settings& settings);

// The caller's own id if it is short and plain, and otherwise a new one.
std::string RequestIdFrom(std::string_view supplied);

// A call, as the log knows it. Nothing here is users' text; an error's message could be, so only
// its code is kept.
struct CallRecord {
  std::string_view request_id;
  std::string_view api;
  std::string_view model;
  absl::StatusCode code;
  size_t sequences;
  size_t positions;
  double seconds;
};

// A failure is logged as news, a few a second at most. A success is logged only for debugging.
void LogCall(const CallRecord& call);

}  // namespace chaintag
