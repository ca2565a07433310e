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
HWY_INLINE size_t SearchAll(KeyLines table, std::span<const Key> keys, const float* cells,
                            Hit* hits, Keep keep) {
  Hit* next = hits;
  for (const Key& key : keys) {
    // The row's begin is the low word.
    const uint64_t row = Search(table, key.hash);
    __builtin_prefetch(cells + static_cast<uint32_t>(row));
    // A hit is a key with its row in place of its hash.
    static_assert(std::endian::native == std::endian::little && sizeof(Hit) == sizeof(Key) &&
                  offsetof(Hit, position) == offsetof(Key, position) &&
                  offsetof(Hit, value) == offsetof(Key, value));
    std::memcpy(next, &key, sizeof(Hit));
    std::memcpy(&next->row, &row, sizeof row);
    next += keep(static_cast<uint32_t>(row), static_cast<uint32_t>(row >> 32));
  }
  return next - hits;
}

HWY_FLATTEN size_t FindHitsKernel(KeyLines table, std::span<const Key> keys, const float* cells,
                                  Hit* hits) {
  return SearchAll(table, keys, cells, hits,
                   [](uint32_t /*begin*/, uint32_t shape) { return shape != 0 ? 1 : 0; });
}

HWY_FLATTEN size_t FindRowsKernel(KeyLines table, std::span<const Key> keys, const float* cells,
                                  uint32_t* dense_begins, Hit* sparse_hits) {
  return SearchAll(table, keys, cells, sparse_hits, [&](uint32_t begin, uint32_t shape) {
    const uint32_t is_sparse = shape / Row::kSparse;
    *dense_begins++ = begin & (is_sparse - 1);
    return is_sparse;
  });
}

HWY_FLATTEN void FindDenseRowsKernel(KeyLines table, std::span<const Key> keys, const float* cells,
                                     uint32_t* begins) {
  for (const Key& key : keys) __builtin_prefetch(cells + (*begins++ = Search(table, key.hash)));
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {

HWY_EXPORT(FindHitsKernel);
HWY_EXPORT(FindRowsKernel);
HWY_EXPORT(FindDenseRowsKernel);

size_t RowIndex::FindHits(std::span<const Key> keys, const float* cells, Hit* hits) const {
  return HWY_DYNAMIC_DISPATCH(FindHitsKernel)(lines(), keys, cells, hits);
}

size_t RowIndex::FindRows(std::span<const Key> keys, const float* cells, uint32_t* dense_begins,
                          Hit* sparse_hits) const {
  if (has_sparse_rows_)
    return HWY_DYNAMIC_DISPATCH(FindRowsKernel)(lines(), keys, cells, dense_begins, sparse_hits);
  HWY_DYNAMIC_DISPATCH(FindDenseRowsKernel)(lines(), keys, cells, dense_begins);
  return 0;
}

}  // namespace chaintag
#endif
