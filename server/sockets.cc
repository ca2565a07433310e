#include "server/sockets.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

namespace chaintag {
namespace {

size_t QueuedBytes(int socket, int queue) {
  int bytes = 0;
  ioctl(socket, queue, &bytes);
  return bytes;
}

}  // namespace

size_t UndeliveredBytes(int socket) { return QueuedBytes(socket, SIOCOUTQ); }
size_t UnreadBytes(int socket) { return QueuedBytes(socket, SIOCINQ); }

tcp_info FactsOf(int socket) {
  tcp_info facts{};
  facts.tcpi_state = TCP_CLOSE;
  socklen_t size = sizeof facts;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &facts, &size);
  return facts;
}

uint16_t PeerPort(int socket) {
  // The port has the same place in an address of either version.
  sockaddr_in6 peer{};
  socklen_t size = sizeof peer;
  getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size);
  return ntohs(peer.sin6_port);
}

}  // namespace chaintag
