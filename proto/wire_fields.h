// What the readers of the wire form share.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

namespace chaintag::wire {

using protozero::pbf_reader;

constexpr uint32_t Bytes(int field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}
constexpr uint32_t OneFloat(int field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed32);
}
constexpr uint32_t OneDouble(int field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed64);
}
constexpr uint32_t Varint(int field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}

inline std::string_view ViewOf(pbf_reader& field) {
  const protozero::data_view bytes = field.get_view();
  return {bytes.data(), bytes.size()};
}

inline void AddFloats(pbf_reader& field, std::vector<float>& numbers) {
  if (field.wire_type() == protozero::pbf_wire_type::fixed32)
    return numbers.push_back(field.get_float());
  const auto packed = field.get_packed_float();
  numbers.insert(numbers.end(), packed.begin(), packed.end());
}

}  // namespace chaintag::wire
