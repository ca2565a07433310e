#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/core/thread_team.h"

namespace chaintag {

// The exchange algorithm: gives each word the class under which a model of class bigrams finds the
// text likeliest. The text is numbers below `words`. The result does not depend on the threads.
std::vector<uint32_t> ClusterByExchange(std::span<const uint32_t> text, size_t words,
                                        size_t classes, ThreadTeam& team);

}  // namespace chaintag
