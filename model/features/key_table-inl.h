// The search of a KeyTable, compiled once for each SIMD target.

// Highway's toggling guard lets each target include this again.
#if defined(CHAINTAG_FEATURES_KEY_TABLE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef CHAINTAG_FEATURES_KEY_TABLE_INL_H_
#undef CHAINTAG_FEATURES_KEY_TABLE_INL_H_
#else
#define CHAINTAG_FEATURES_KEY_TABLE_INL_H_
#endif

#include <bit>

#include "model/core/simd-inl.h"
#include "model/features/key_table.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

using Bucket = KeyTable::Bucket;

// A bit for each slot that holds the key.
HWY_INLINE uint64_t SlotsOf(const Bucket& bucket, uint64_t key) {
  const hn::CappedTag<uint64_t, Bucket::kSlots> d;
  uint64_t slots = 0;
  for (size_t i = 0; i < Bucket::kSlots; i += hn::Lanes(d)) {
    const auto keys = hn::And(hn::LoadU(d, &bucket.keys[i]), hn::Set(d, ~Bucket::kPassed));
    slots |= MaskBits(d, hn::Eq(keys, hn::Set(d, key))) << i;
  }
  return slots;
}

// Whether no slot holds the key and one like it found no room here, as one comparison.
HWY_INLINE bool GoesOn(const Bucket& bucket, uint64_t key, uint64_t slots) {
  return slots < bucket.keys[Bucket::MarkerOf(key)] / Bucket::kPassed;
}

// The key's value, or 0.
HWY_INLINE uint64_t Search(BucketView table, uint64_t key) {
  const auto* buckets = reinterpret_cast<const Bucket*>(table.first);
  const Bucket* bucket = buckets + table.HomeOf(key);
  uint64_t slots = SlotsOf(*bucket, key);
  while (HWY_UNLIKELY(GoesOn(*bucket, key, slots))) {
    if (++bucket == buckets + table.count) bucket = buckets;
    slots = SlotsOf(*bucket, key);
  }
  return bucket->values[std::countr_zero(slots) % Bucket::kSlots] & -uint64_t{slots != 0};
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
