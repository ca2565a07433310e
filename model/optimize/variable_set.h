#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace chaintag {

// Some of a function's variables, as a bit each.
struct VariableSet {
  static constexpr size_t kBits = 64;

  static VariableSet None(size_t size) { return {std::vector<uint64_t>(size / kBits + 1)}; }

  bool Has(size_t variable) const { return (words[variable / kBits] >> variable % kBits & 1) != 0; }
  void Add(size_t variable, bool if_so = true) {
    words[variable / kBits] |= uint64_t{if_so} << variable % kBits;
  }
  // Visits those from `begin` on, which is a multiple of kBits, that are also in `other`.
  template <class Visit>
  void EachShared(const VariableSet& other, size_t begin, size_t count, const Visit& visit) const {
    for (size_t first = begin; first < begin + count; first += kBits) {
      for (uint64_t bits = words[first / kBits] & other.words[first / kBits]; bits != 0;
           bits &= bits - 1)
        visit(first + std::countr_zero(bits));
    }
  }
  template <class Visit>
  void Each(size_t begin, size_t count, const Visit& visit) const {
    EachShared(*this, begin, count, visit);
  }

  std::vector<uint64_t> words;
};

}  // namespace chaintag
