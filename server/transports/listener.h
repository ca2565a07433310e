#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "server/observability/metrics.h"
#include "server/transports/transport.h"

namespace chaintag {

// Accepts connections on a port, up to a limit. gRPC has no such limit of its own.
class Listener {
 public:
  // Port 0 takes any that is free. A port in use is an error.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const std::string& host, uint16_t port);

  explicit Listener(int socket) : socket_(socket) {}
  ~Listener() { Stop(); }

  // As a client would write it.
  const std::string& address() const { return address_; }
  uint16_t port() const { return port_; }
  bool is_loopback() const { return is_loopback_; }

  // Gives each new socket, which does not block, to the transport, on a thread of its own. At the
  // limit, it makes room by closing those that have been idle longest.
  void Start(size_t limit, Metrics& metrics, Transport& transport);
  // Takes the connections that the kernel has already accepted, and closes the port.
  void Stop();

  // These two are for after Stop.
  size_t CountOpen();
  void CutConnections();

 private:
  // A socket's owner closes it without a word, and its number may be used again, but not its inode.
  struct Connection {
    int socket;
    uint64_t inode;

    void Cut() const;
  };

  void CloseIdlest(size_t count, Transport& transport);

  int socket_;
  std::string address_;
  uint16_t port_ = 0;
  bool is_loopback_ = false;
  std::vector<Connection> connections_;
  std::jthread thread_;
};

}  // namespace chaintag
