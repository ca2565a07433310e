#include <algorithm>
#include <cmath>

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/features/attributes.h"

namespace chaintag {
namespace {

void AddNgrams(std::string_view text, size_t size, uint32_t place, AttributeValues& values,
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
    values.places.push_back(place);
  }
}

// A word that has no vector, even in lower case, has the last choice in its place.
void AddVector(const Attribute& attribute, std::string_view word, uint32_t place,
               AttributeValues& values, std::string& scratch) {
  const int8_t* row = attribute.vectors.Find(word);
  scratch.clear();
  if (row == nullptr) row = attribute.vectors.Find(attribute.function(word, scratch));
  const size_t first = row != nullptr ? 0 : attribute.count;
  const size_t count = row != nullptr ? attribute.count : 1;
  values.hashes.append_range(std::span(attribute.choice_hashes).subspan(first, count));
  values.texts.append_range(std::span(attribute.choices).subspan(first, count));
  values.places.insert(values.places.end(), count, place);
  values.numbers.insert(values.numbers.end(), count, 1);
  float* const numbers = std::span(values.numbers).last(count).data();
  for (size_t i = 0; row != nullptr && i < count; ++i)
    numbers[i] = static_cast<float>(row[i]) * attribute.vectors.scales[i];
}

}  // namespace

void Attributes::Prepare(size_t id, size_t places, bool with_texts,
                         AttributeScratch& scratch) const {
  AttributeValues& values = scratch.values[id];
  if (attributes_[id].HasManyValues()) {
    values.places.clear();
    values.texts.clear();
    values.numbers.clear();
    return values.hashes.clear();
  }
  Scratch(values.hashes, places);
  if (with_texts && values.texts.size() < places) values.texts.resize(places);
  if (attributes_[id].derivation == Derivation::kNumber) values.numbers.assign(places, 0);
}

void Attributes::Pad(size_t id, Extent extent, bool with_texts, AttributeScratch& scratch) const {
  const Attribute& attribute = attributes_[id];
  if (attribute.HasManyValues()) return;
  const auto pad = [&](auto& values, const auto& padding) {
    for (size_t i = 0, middle = padding.size() / 2; i < margin_; ++i) {
      values[extent.first - 1 - i] = padding[middle - 1 - i];
      values[extent.first + extent.length + i] = padding[middle + i];
    }
  };
  pad(scratch.values[id].hashes, attribute.padding_hashes);
  if (with_texts) pad(scratch.values[id].texts, attribute.padding);
}

absl::Status Attributes::Fill(size_t id, std::span<const std::string_view> cells, size_t first,
                              bool with_texts, AttributeScratch& scratch) const {
  const Attribute& attribute = attributes_[id];
  AttributeValues& values = scratch.values[id];
  if (attribute.derivation == Derivation::kCell) {
    std::transform(cells.begin(), cells.end(), values.hashes.data() + first,
                   [](std::string_view cell) { return HashText(cell); });
    if (with_texts) std::copy(cells.begin(), cells.end(), values.texts.data() + first);
    return absl::OkStatus();
  }
  const AttributeValues& parent = scratch.values[attribute.parent];
  for (size_t place = first; place < first + cells.size(); ++place) {
    const std::string_view input = parent.texts[place];
    std::string_view text;
    if (attribute.derivation == Derivation::kNgrams) {
      AddNgrams(input, attribute.count, place, values, scratch.boundaries);
      continue;
    }
    if (attribute.derivation == Derivation::kVector) {
      AddVector(attribute, input, place, values, scratch.step_output);
      continue;
    }
    if (attribute.derivation == Derivation::kOpening) {
      values.hashes[place] = attribute.list->OpeningOf(parent.hashes[place]);
      continue;
    }
    if (attribute.derivation == Derivation::kNumber) {
      const std::optional<double> number = ParseNumber<double>(input);
      if (!number || !(std::abs(*number) <= kMaxValue)) {
        return Invalid(
            "column {} at position {} must be a number within ±{:g}, such as -2.5, but is {}",
            attribute.column, place - first, kMaxValue, Quoted(input));
      }
      values.numbers[place] = static_cast<float>(*number);
    } else {
      scratch.step_output.clear();
      text = attribute.function(input, scratch.step_output);
      if (text.data() == scratch.step_output.data()) text = scratch.texts.Keep(text);
    }
    values.texts[place] = text;
    values.hashes[place] = HashText(text);
  }
  return absl::OkStatus();
}

}  // namespace chaintag
