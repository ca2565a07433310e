// Searches a RowIndex. Whether a key is there, where, and with what kind of row cannot be
// predicted, so no branch depends on it.
#include <bit>
#include <cstring>

#include "model/scoring/row_index.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/scoring/row_search.cc"
#include <hwy/foreach_target.h>

#include "model/features/key_table-inl.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

// Keeps the hits for which keep(begin, shape) gives 1.
template <class Keep>
HWY_INLINE size_t SearchAll(BucketView table, std::span<const Key> keys, const float* packed,
                            Hit* hits, Keep keep) {
  // The buckets of so many keys are on their way while one is searched.
  constexpr size_t kAhead = 32;
  for (const Key& key : keys.first(std::min(kAhead, keys.size())))
    __builtin_prefetch(table.AddressOf(key.hash));
  Hit* next = hits;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (i + kAhead < keys.size()) __builtin_prefetch(table.AddressOf(keys[i + kAhead].hash));
    // The row's begin is the low word.
    const uint64_t row = Search(table, keys[i].hash);
    __builtin_prefetch(packed + static_cast<uint32_t>(row));
    // A hit is a key with its row in place of its hash.
    static_assert(std::endian::native == std::endian::little && sizeof(Hit) == sizeof(Key) &&
                  offsetof(Hit, place) == offsetof(Key, place) &&
                  offsetof(Hit, value) == offsetof(Key, value));
    std::memcpy(next, &keys[i], sizeof(Hit));
    std::memcpy(&next->row, &row, sizeof row);
    next += keep(static_cast<uint32_t>(row), static_cast<uint32_t>(row >> 32));
  }
  return next - hits;
}

HWY_FLATTEN size_t FindHitsKernel(BucketView table, std::span<const Key> keys, const float* packed,
                                  Hit* hits, uint32_t* dense_begins) {
  if (dense_begins == nullptr) {
    return SearchAll(table, keys, packed, hits,
                     [](uint32_t /*begin*/, uint32_t shape) { return shape != 0 ? 1 : 0; });
  }
  return SearchAll(table, keys, packed, hits, [&](uint32_t begin, uint32_t shape) {
    const uint32_t is_sparse = shape / Row::kSparse;
    *dense_begins++ = begin & (is_sparse - 1);
    return is_sparse;
  });
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {

HWY_EXPORT(FindHitsKernel);

void RowIndex::Find(std::span<const Key> keys, const float* packed, Buffer<Hit>& hits,
                    uint32_t* dense_begins) const {
  const size_t before = hits.size();
  hits.resize(before + keys.size());
  hits.resize(before + HWY_DYNAMIC_DISPATCH(FindHitsKernel)(view(), keys, packed,
                                                            hits.data() + before, dense_begins));
}

}  // namespace chaintag
#endif
