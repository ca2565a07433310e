// What the kernel knows of a connection.
#pragma once

#include <netinet/tcp.h>

#include <cstddef>
#include <cstdint>

namespace chaintag {

// Written, and not yet acknowledged by the client.
size_t UndeliveredBytes(int socket);
size_t UnreadBytes(int socket);
tcp_info FactsOf(int socket);
// The client's. It tells connections apart well enough to spare the busy ones.
uint16_t PeerPort(int socket);

}  // namespace chaintag
