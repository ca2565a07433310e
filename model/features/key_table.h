#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "model/core/buffer.h"

namespace chaintag {

// A KeyTable's buckets, as its searches take them.
struct BucketView {
  static constexpr size_t kLineSize = 64;

  const char* first = "";
  uint32_t count = 0;

  size_t HomeOf(uint64_t hash) const { return uint64_t{static_cast<uint32_t>(hash)} * count >> 32; }
  // To prefetch. GCC may drop a call to a function that does nothing but that.
  const char* AddressOf(uint64_t hash) const { return first + HomeOf(hash) * kLineSize; }
};

// Leads from hashes to values, of which 0 is none. It is made for searching many keys at once with
// no branch on whether each is there. Threads may share a const one.
class KeyTable {
 public:
  // A cache line. A key is in the first bucket from its home on that had room for it.
  struct Bucket {
    static constexpr size_t kSlots = 4;
    // Keys leave this bit free. In slot MarkerOf(key) it says that some such key found no room
    // here, so nearly all searches for a key that is not there end at once.
    static constexpr uint64_t kPassed = uint64_t{1} << 63;

    static size_t MarkerOf(uint64_t key) { return key % kSlots; }

    std::array<uint64_t, kSlots> keys = {};
    std::array<uint64_t, kSlots> values = {};
  };
  static_assert(sizeof(Bucket) == BucketView::kLineSize);

  explicit KeyTable(size_t most_keys = 0);

  // The key's value, which is 0 if the key is new, and must then be set before the next call. The
  // reference lasts.
  uint64_t& Claim(uint64_t key);

  BucketView view() const {
    return {reinterpret_cast<const char*>(buckets_.data()), static_cast<uint32_t>(buckets_.size())};
  }
  void Find(std::span<const uint64_t> keys, uint64_t* values) const;

 private:
  Buffer<Bucket> buckets_;
};

}  // namespace chaintag
