#pragma once

#include <absl/container/flat_hash_set.h>

#include <memory>

#include "model/core/status.h"

namespace chaintag {

struct Services;

// Serves one protocol on the connections that it is given, and hands each to the lingerer at its
// end. Its destructor waits for the calls that are left, so their connections are cut first.
class Transport {
 public:
  virtual ~Transport() = default;

  // Takes over an accepted socket.
  virtual void Take(int socket) = 0;
  // The client's port of each connection that has a call under way.
  virtual absl::flat_hash_set<uint16_t> BusyPeers() = 0;
  // Called a few times a second.
  virtual void Tick() {}
  // Refuses requests that are still arriving, if the budget cannot see them.
  virtual void ShedUploads() {}
  // Ends each connection once its calls are over. Called again and again until all have ended.
  virtual void Drain() = 0;
};

absl::StatusOr<std::unique_ptr<Transport>> StartGrpc(Services& services);
absl::StatusOr<std::unique_ptr<Transport>> StartHttp(Services& services);

}  // namespace chaintag
