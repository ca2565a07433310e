#include "model/features/hash.h"

#include <random>

namespace chaintag::hash_internal {

Tables::Tables() {
  std::random_device entropy;
  const uint64_t base = std::uniform_int_distribution<uint64_t>(2, kPrime - 2)(entropy);
  for (size_t place = 0; place < kRun; ++place) {
    powers[place + 1] = 8 * MultiplyAdd(powers[place], base, 0);
    for (size_t byte = 0; byte < terms[place].size(); ++byte)
      terms[place][byte] = MultiplyAdd(powers[place + 1], byte + 1, 0);
  }
  for (size_t size = kRun; size-- > 0;) fillers[size] = fillers[size + 1] + terms[size][0];
}

}  // namespace chaintag::hash_internal
