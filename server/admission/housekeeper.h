#pragma once

#include <chrono>
#include <vector>

#include "server/services.h"
#include "server/transports/transport.h"

namespace chaintag {

// The chores that go by the clock. For one thread.
class Housekeeper {
 public:
  static constexpr std::chrono::milliseconds kInterval{10};

  Housekeeper(Services& services, std::vector<Transport*> transports)
      : services_(services), transports_(std::move(transports)) {}

  void Tick();

 private:
  void WatchMemory();

  Services& services_;
  const std::vector<Transport*> transports_;
  size_t ticks_ = 0;
  size_t least_resident_ = 0;  // Since it last acted.
};

}  // namespace chaintag
