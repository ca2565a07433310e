#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace chaintag {

// A hash of several pieces that, unlike a TextHash, is the same in every run.
class Digest {
 public:
  void Add(std::string_view text);
  template <class T>
  void AddNumbers(std::span<const T> numbers) {
    Add({reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
  }

  uint64_t value() const { return value_; }
  std::string Text() const { return std::to_string(value_); }

 private:
  uint64_t value_ = 0;
};

}  // namespace chaintag
