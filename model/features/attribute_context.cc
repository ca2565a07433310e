// The values of attributes that look at the whole sequence.
#include <algorithm>

#include "model/features/attributes.h"

namespace chaintag {
namespace {

constexpr size_t kQuarters = 4;

// A position's part in the longest entry over it. Of equally long entries, the later of these
// counts.
constexpr std::string_view kParts = "EIB";

size_t PartChoice(const WordList::Longest& longest) {
  constexpr uint64_t kPart = uint64_t{1} << 32;
  const uint64_t best =
      std::max({longest.ends, longest.inside | kPart, longest.starts | 2 * kPart});
  return WordList::KindOf(best) * kParts.size() + best / kPart % 4;
}

// Rounded up.
size_t QuartersTrue(std::span<const TextHash> values) {
  static const uint64_t kTrue = HashText("true").id;
  const size_t count = std::count_if(values.begin(), values.end(),
                                     [](const TextHash& hash) { return hash.id == kTrue; });
  return (kQuarters * count + values.size() - 1) / values.size();
}

}  // namespace

void ListChoices(Attribute& attribute) {
  std::vector<std::string>& choices = attribute.choices;
  if (attribute.derivation == Derivation::kShare) {
    for (size_t quarters = 0; quarters <= kQuarters; ++quarters)
      choices.push_back(fmt::format("{}:", quarters));
  } else if (attribute.derivation == Derivation::kList) {
    for (const auto& [length, value] : attribute.list->kinds()) {
      for (const char part : kParts)
        choices.push_back(fmt::format("{}:{}",
                                      length == 0   ? 'O'
                                      : length == 1 ? 'S'
                                                    : part,
                                      value));
    }
  } else {
    for (const auto& [length, value] : attribute.list->kinds())
      choices.push_back(fmt::format("{}:{}", length, value));
  }
  for (const std::string& choice : choices) attribute.choice_hashes.push_back(HashText(choice));
}

void Attributes::FillAbsolute(size_t id, Extent extent, bool with_texts,
                              AttributeScratch& scratch) const {
  const Attribute& parent = attributes_[attributes_[id].parent];
  const AttributeValues& from = scratch.values[attributes_[id].parent];
  AttributeValues& values = scratch.values[id];
  const auto length = static_cast<ptrdiff_t>(extent.length);
  const int count = attributes_[id].count;
  const ptrdiff_t position = count < 0 ? length + count : count - 1;
  const bool is_inside = position >= 0 && position < length;
  const size_t at = is_inside ? extent.first + position
                              : parent.PaddingAt(position < 0 ? position : position - length + 1);
  const auto fill = [&](auto& to, const auto& value) {
    std::fill_n(&to[extent.first - margin_], extent.length + 2 * margin_, value);
  };
  fill(values.hashes, is_inside ? from.hashes[at] : parent.padding_hashes[at]);
  if (with_texts)
    fill(values.texts, is_inside ? from.texts[at] : std::string_view(parent.padding[at]));
  if (parent.derivation != Derivation::kNumber) return;
  values.numbers.resize(values.hashes.size());
  fill(values.numbers, is_inside ? from.numbers[at] : 0);
}

void Attributes::FillFromContext(const BatchLayout& layout, bool with_texts,
                                 AttributeScratch& scratch) const {
  const WordList* matched = nullptr;
  for (const size_t id : contextual_) {
    const Attribute& attribute = attributes_[id];
    Prepare(id, layout.places, with_texts, scratch);
    const TextHash* const parent = scratch.values[attribute.parent].hashes.data();
    if (attribute.list && std::exchange(matched, attribute.list.get()) != attribute.list.get())
      attribute.list->FindAll(layout, parent, scratch.values[attribute.openings].hashes.data(),
                              scratch.matches);
    for (const Extent extent : layout.extents) {
      if (attribute.derivation == Derivation::kAbsolute) {
        FillAbsolute(id, extent, with_texts, scratch);
        continue;
      }
      Pad(id, extent, with_texts, scratch);
      const auto fill = [&, &values = scratch.values[id]](const auto& choice_at) {
        const TextHash* const choices = attribute.choice_hashes.data();
        TextHash* const hashes = values.hashes.data();
        const size_t end = extent.first + extent.length;
        for (size_t place = extent.first; place < end; ++place)
          hashes[place] = choices[choice_at(place)];
        for (size_t place = extent.first; with_texts && place < end; ++place)
          values.texts[place] = attribute.choices[choice_at(place)];
      };
      if (attribute.derivation == Derivation::kShare) {
        const size_t quarters = QuartersTrue({parent + extent.first, extent.length});
        fill([quarters](size_t /*place*/) { return quarters; });
        continue;
      }
      using Longest = WordList::Longest;
      const Longest* const longest = scratch.matches.longest.data();
      if (attribute.derivation == Derivation::kList) {
        fill([longest](size_t place) { return PartChoice(longest[place]); });
        continue;
      }
      const auto part = attribute.derivation == Derivation::kStarts   ? &Longest::starts
                        : attribute.derivation == Derivation::kInside ? &Longest::inside
                                                                      : &Longest::ends;
      fill([=](size_t place) { return WordList::KindOf(longest[place].*part); });
    }
  }
}

}  // namespace chaintag
