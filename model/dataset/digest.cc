#include "model/dataset/digest.h"

#include <xxhash.h>

namespace chaintag {

void Digest::Add(std::string_view text) {
  value_ = XXH3_64bits_withSeed(text.data(), text.size(), value_);
}

}  // namespace chaintag
