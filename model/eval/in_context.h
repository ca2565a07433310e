#pragma once

#include <string>

#include "model/core/input_spec.h"

namespace chaintag {

// A position, as people are shown it. Input with no tokens has only its number.
struct InContext {
  InContext(const Sequence& sequence, size_t position, const InputSpec& input);

  std::string before;
  std::string token;
  std::string after;
};

}  // namespace chaintag
