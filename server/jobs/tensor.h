// A tensor of the Open Inference Protocol.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/core/status.h"

namespace chaintag {

struct Tensor {
  std::string_view name;
  std::string_view datatype;
  std::vector<int64_t> shape = {};
  std::vector<std::string_view> strings = {};
  std::vector<int64_t> integers = {};
  std::vector<float> floats = {};

  size_t size() const { return strings.size() + integers.size() + floats.size(); }
};

// Raw tensors are little-endian, and a string is its size in four bytes and then its bytes. The
// tensor's name and datatype are set, and it gets views of `raw`.
absl::Status ReadRaw(std::string_view raw, Tensor& tensor);
void AppendRaw(const Tensor& tensor, std::string& raw);

}  // namespace chaintag
