#include <algorithm>
#include <cmath>

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/features/attributes.h"

namespace chaintag {
namespace {

using Source = Attribute::Source;

void AddNgrams(std::string_view text, size_t size, uint32_t position, AttributeValues& values,
               std::vector<size_t>& boundaries) {
  boundaries.assign(1, 0);
  for (size_t index = 0; index < text.size() && boundaries.size() <= kMostCharactersInNgrams;) {
    NextCodePoint(text, index);
    boundaries.push_back(index);
  }
  for (size_t first = 0; first + size < boundaries.size(); ++first) {
    values.texts.push_back(
        text.substr(boundaries[first], boundaries[first + size] - boundaries[first]));
    values.hashes.push_back(HashText(values.texts.back()));
    values.positions.push_back(position);
  }
}

template <class T, class Padding>
void Pad(std::vector<T>& values, size_t length, size_t reach, const Padding& padding) {
  if (values.size() < length + 2 * reach) values.resize(length + 2 * reach);
  for (size_t i = 0; i < reach; ++i) {
    values[i] = padding[i];
    values[reach + length + i] = padding[reach + i];
  }
}

}  // namespace

void Attributes::Prepare(size_t id, size_t length, bool with_texts,
                         AttributeScratch& scratch) const {
  const Attribute& attribute = attributes_[id];
  AttributeValues& values = scratch.values[id];
  Pad(values.hashes, length, attribute.reach, attribute.padding_hashes);
  if (with_texts) Pad(values.texts, length, attribute.reach, attribute.padding);
  if (attribute.source == Source::kNumber) values.numbers.assign(length + 2 * attribute.reach, 0);
}

absl::Status Attributes::Fill(size_t id, std::span<const std::string_view> cells, bool with_texts,
                              AttributeScratch& scratch) const {
  const Attribute& attribute = attributes_[id];
  AttributeValues& values = scratch.values[id];
  const size_t reach = attribute.reach;
  if (attribute.source == Source::kCell) {
    std::transform(cells.begin(), cells.end(), &values.hashes[reach],
                   [](std::string_view cell) { return HashText(cell); });
    if (with_texts) std::copy(cells.begin(), cells.end(), &values.texts[reach]);
    return absl::OkStatus();
  }
  if (attribute.source == Source::kNgrams) {
    values.hashes.clear();
    values.texts.clear();
    values.positions.clear();
  }
  const AttributeValues& parent = scratch.values[attribute.parent];
  const size_t parent_reach = attributes_[attribute.parent].reach;
  for (uint32_t position = 0; position < cells.size(); ++position) {
    const std::string_view input = parent.texts[parent_reach + position];
    std::string_view text;
    if (attribute.source == Source::kNgrams) {
      AddNgrams(input, attribute.ngram_size, position, values, scratch.boundaries);
      continue;
    }
    if (attribute.source == Source::kOpening) {
      values.hashes[position] = attribute.list->OpeningOf(parent.hashes[parent_reach + position]);
      continue;
    }
    if (attribute.source == Source::kNumber) {
      const std::optional<double> number = ParseNumber<double>(input);
      if (!number || !(std::abs(*number) <= kMaxValue)) {
        return Invalid(
            "column {} at position {} must be a number within ±{:g}, such as -2.5, but is {}",
            attribute.column, position, kMaxValue, Quoted(input));
      }
      values.numbers[reach + position] = static_cast<float>(*number);
    } else if (attribute.source == Source::kJoined) {
      const std::string_view second =
          scratch.values[attribute.second].texts[attributes_[attribute.second].reach + position];
      text = scratch.texts.Keep(
          scratch.step_output.assign(input).append(attribute.step.argument).append(second));
    } else {
      scratch.step_output.clear();
      text = attribute.function(input, scratch.step_output);
      if (text.data() == scratch.step_output.data()) text = scratch.texts.Keep(text);
    }
    values.texts[reach + position] = text;
    values.hashes[reach + position] = HashText(text);
  }
  return absl::OkStatus();
}

}  // namespace chaintag
