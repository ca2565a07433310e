#include "server/jobs/tensor.h"

#include <cstring>

namespace chaintag {

absl::Status ReadRaw(std::string_view raw, Tensor& tensor) {
  const size_t size = tensor.datatype == "INT64" ? sizeof(int64_t) : sizeof(int32_t);
  while (raw.size() >= size) {
    uint64_t number = 0;
    std::memcpy(&number, raw.data(), size);
    if (tensor.datatype == "BYTES" && number > raw.size() - size) break;
    raw.remove_prefix(size);
    if (tensor.datatype == "BYTES") {
      tensor.strings.push_back(raw.substr(0, number));
      raw.remove_prefix(number);
    } else {
      tensor.integers.push_back(static_cast<int64_t>(number));
    }
  }
  return raw.empty() ? absl::OkStatus()
                     : Invalid("the raw contents of {} end inside an element", Quoted(tensor.name));
}

void AppendRaw(const Tensor& tensor, std::string& raw) {
  const auto append = [&raw](auto value) -> std::string& {
    return raw.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  for (const std::string_view text : tensor.strings)
    append(static_cast<uint32_t>(text.size())).append(text);
  for (const int64_t integer : tensor.integers) append(static_cast<int32_t>(integer));
  for (const float number : tensor.floats) append(number);
}

}  // namespace chaintag
