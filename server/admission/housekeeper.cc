#include "server/admission/housekeeper.h"

#include <malloc.h>

#include "model/core/system.h"

namespace chaintag {

void Housekeeper::Tick() {
  constexpr size_t kTicksInLongInterval = 25;
  WatchMemory();
  services_.lingerer.Tick();
  if (++ticks_ % kTicksInLongInterval != 0) return;
  for (Transport* transport : transports_) transport->Tick();
}

// The budget cannot see two things: what malloc keeps of freed memory, and the requests that gRPC
// is still receiving. Both show as resident memory that nothing has reserved. It acts on growth
// alone, so that what neither remedy frees does not set them off again and again.
void Housekeeper::WatchMemory() {
  const Budget& budget = services_.budget;
  const size_t resident = ResidentMemory();
  least_resident_ = std::min(least_resident_, resident);
  if (resident <= std::max(least_resident_ + budget.limit() / 32, budget.limit() / 2)) return;
  malloc_trim(0);
  least_resident_ = ResidentMemory();
  if (least_resident_ <= std::max(budget.memory_held(), budget.limit() / 3 * 2)) return;
  for (Transport* transport : transports_) transport->ShedUploads();
}

}  // namespace chaintag
