#include "model/features/key_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/features/key_table.cc"
#include <hwy/foreach_target.h>

#include "model/features/key_table-inl.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

HWY_FLATTEN void FindValuesKernel(BucketView table, std::span<const uint64_t> keys,
                                  uint64_t* values) {
  for (const uint64_t key : keys) *values++ = Search(table, key);
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {

HWY_EXPORT(FindValuesKernel);

KeyTable::KeyTable(size_t most_keys) {
  // With more, too many searches would go on to a bucket that has not been fetched.
  constexpr double kKeysPerBucket = 1.5;
  buckets_.resize(static_cast<size_t>(static_cast<double>(most_keys) / kKeysPerBucket) + 1);
}

uint64_t& KeyTable::Claim(uint64_t key) {
  for (size_t at = view().HomeOf(key);; at = (at + 1) % buckets_.size()) {
    Bucket& bucket = buckets_[at];
    size_t slot = 0;
    bool is_found = false;
    for (size_t i = 0; i < Bucket::kSlots; ++i) {
      is_found |= bucket.values[i] == 0;
      is_found |= (bucket.keys[i] & ~Bucket::kPassed) == key;
      slot += is_found ? 0 : 1;
    }
    if (is_found) {
      bucket.keys[slot] |= key;
      return bucket.values[slot];
    }
    bucket.keys[Bucket::MarkerOf(key)] |= Bucket::kPassed;
  }
}

void KeyTable::Find(std::span<const uint64_t> keys, uint64_t* values) const {
  HWY_DYNAMIC_DISPATCH(FindValuesKernel)(view(), keys, values);
}

}  // namespace chaintag
#endif
