// Two things that gRPC's API cannot do, and that calls are lost without. The tests of replies fail
// if a version of gRPC stops either from working.
#pragma once

#include <grpcpp/server.h>

#include "server/transports/lingerer.h"

namespace chaintag {

// gRPC shuts a socket down both ways as soon as its last reply has reached the kernel. From now on,
// the lingerer gets it instead; with null, no longer.
void LingerAfterGrpc(Lingerer* lingerer, double patience);

// Tells clients to take new calls elsewhere, and still serves those that are on their way, which
// Server::Shutdown would cancel.
void SendGoaways(grpc::Server& server);

}  // namespace chaintag
