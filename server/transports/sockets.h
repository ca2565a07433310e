#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace chaintag {

// What the kernel knows of a connection.
struct SocketFacts {
  static SocketFacts Of(int socket);

  bool is_over = true;  // Both sides have closed it, or it was reset.
  size_t received = 0;  // In bytes, as are the next two.
  size_t unread = 0;
  size_t undelivered = 0;  // Written, and not yet acknowledged by the client.
  std::chrono::milliseconds since_input{};
  std::chrono::milliseconds silence{};  // In both directions.
};

// The client's. It tells connections apart well enough to choose among them.
uint16_t PeerPort(int socket);

}  // namespace chaintag
