#include "model/core/denormals.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace chaintag {

// Highway has no call for this control register.
#ifdef __x86_64__
FlushDenormals::FlushDenormals() : saved_(_MM_GET_FLUSH_ZERO_MODE()) {
  if (saved_ != _MM_FLUSH_ZERO_ON) _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
}
FlushDenormals::~FlushDenormals() {
  if (saved_ != _MM_FLUSH_ZERO_ON) _MM_SET_FLUSH_ZERO_MODE(saved_);
}
#else
FlushDenormals::FlushDenormals() = default;
FlushDenormals::~FlushDenormals() = default;
#endif

}  // namespace chaintag
