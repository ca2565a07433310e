#include "server/transports/sockets.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <algorithm>

namespace chaintag {
namespace {

size_t QueuedBytes(int socket, int queue) {
  int bytes = 0;
  ioctl(socket, queue, &bytes);
  return bytes;
}

}  // namespace

SocketFacts SocketFacts::Of(int socket) {
  // TCP_CLOSE, from a header that cannot be included with the kernel's.
  constexpr uint8_t kClosed = 7;
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return {};
  using std::chrono::milliseconds;
  return {.is_over = info.tcpi_state == kClosed,
          .received = info.tcpi_bytes_received,
          .unread = QueuedBytes(socket, SIOCINQ),
          .undelivered = QueuedBytes(socket, SIOCOUTQ),
          .since_input = milliseconds(info.tcpi_last_data_recv),
          .silence = milliseconds(std::min(info.tcpi_last_data_recv, info.tcpi_last_data_sent))};
}

uint16_t PeerPort(int socket) {
  // The port has the same place in an address of either version.
  sockaddr_in6 peer{};
  socklen_t size = sizeof peer;
  getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size);
  return ntohs(peer.sin6_port);
}

}  // namespace chaintag
