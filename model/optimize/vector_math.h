// The optimisers' passes over vectors of weights, on SIMD and threads.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

#include "model/core/thread_team.h"

namespace chaintag {

// For one block.
double Dot(const float* a, const float* b, size_t count);
void AddScaled(float factor, const float* from, size_t count, float* to);

// A float without the low half of its bits: a bfloat16, for numbers that need only be about right.
using Coarse = uint16_t;

// Also rounds `values` to what is kept.
void Coarsen(float* values, size_t count, Coarse* out);
void AddScaled(float factor, const Coarse* from, size_t count, float* to);
// Adds a · b to sums[0], and a · c to sums[1].
void AddDots(const Coarse* a, const float* b, const float* c, size_t count, double* sums);

// Calls pass(begin, count) on blocks of [0, size) small enough for a pass to stay in the cache.
void ForEachBlock(ThreadTeam& team, size_t size, absl::FunctionRef<void(size_t, size_t)> pass);

// The same, where pass(begin, count, sums) adds to `sum_count` sums. With one number of threads,
// they are always added in the same order.
std::vector<double> SumOverBlocks(ThreadTeam& team, size_t size, size_t sum_count,
                                  absl::FunctionRef<void(size_t, size_t, double*)> pass);

inline constexpr size_t kBlockSize = 2048;

}  // namespace chaintag
