#pragma once

#include "model/eval/evaluation.h"

namespace chaintag {

// How often two models' F1 would differ by as much, either way, if a coin decided for each sequence
// which outcome was whose. With few sequences that differ it is exact; otherwise it is estimated,
// always from the same tosses.
double PairedPValue(std::span<const Agreement> first, std::span<const Agreement> second);

}  // namespace chaintag
