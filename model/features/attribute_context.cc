// The values of attributes that look at the whole sequence. Each is one of a few choices.
#include <algorithm>

#include "model/features/attributes.h"

namespace chaintag {
namespace {

constexpr size_t kQuarters = 4;

// A position's place in the longest entry over it. Of equally long entries, the later of these
// counts.
constexpr std::string_view kPlaces = "EIB";

size_t PlaceChoice(const WordList::Longest& longest) {
  constexpr uint64_t kPlace = uint64_t{1} << 32;
  const uint64_t best =
      std::max({longest.ends, longest.inside | kPlace, longest.starts | 2 * kPlace});
  return WordList::KindOf(best) * kPlaces.size() + best / kPlace % 4;
}

}  // namespace

void ListChoices(Attribute& attribute) {
  std::vector<std::string>& choices = attribute.choices;
  if (attribute.source == Attribute::Source::kShare) {
    for (size_t quarters = 0; quarters <= kQuarters; ++quarters)
      choices.push_back(fmt::format("{}:", quarters));
  } else if (attribute.source == Attribute::Source::kList) {
    for (const auto& [length, value] : attribute.list->kinds()) {
      for (const char place : kPlaces)
        choices.push_back(fmt::format("{}:{}",
                                      length == 0   ? 'O'
                                      : length == 1 ? 'S'
                                                    : place,
                                      value));
    }
  } else {
    for (const auto& [length, value] : attribute.list->kinds())
      choices.push_back(fmt::format("{}:{}", length, value));
  }
  for (const std::string& choice : choices) attribute.choice_hashes.push_back(HashText(choice));
}

void Attributes::FillFromContext(size_t length, bool with_texts, AttributeScratch& scratch) const {
  using Source = Attribute::Source;
  const WordList* matched = nullptr;
  for (const size_t id : contextual_) {
    Prepare(id, length, with_texts, scratch);
    const Attribute& attribute = attributes_[id];
    AttributeValues& values = scratch.values[id];
    const auto fill = [&](const auto& choice_at) {
      const TextHash* const choices = attribute.choice_hashes.data();
      TextHash* const hashes = &values.hashes[attribute.reach];
      for (size_t position = 0; position < length; ++position)
        hashes[position] = choices[choice_at(position)];
      for (size_t position = 0; with_texts && position < length; ++position)
        values.texts[attribute.reach + position] = attribute.choices[choice_at(position)];
    };
    const std::span<const TextHash> parent(
        &scratch.values[attribute.parent].hashes[attributes_[attribute.parent].reach], length);
    if (attribute.source == Source::kShare) {
      static const uint64_t kTrue = HashText("true").id;
      const size_t count = std::count_if(parent.begin(), parent.end(),
                                         [](const TextHash& hash) { return hash.id == kTrue; });
      fill([quarters = (kQuarters * count + length - 1) / length](size_t /*position*/) {
        return quarters;
      });
      continue;
    }
    if (std::exchange(matched, attribute.list.get()) != attribute.list.get())
      attribute.list->FindAll(parent, scratch.values[attribute.second].hashes.data(),
                              scratch.matches);
    using Longest = WordList::Longest;
    const Longest* const longest = scratch.matches.longest.data();
    if (attribute.source == Source::kList) {
      fill([longest](size_t position) { return PlaceChoice(longest[position]); });
    } else {
      const auto place = attribute.source == Source::kStarts   ? &Longest::starts
                         : attribute.source == Source::kInside ? &Longest::inside
                                                               : &Longest::ends;
      fill([=](size_t position) { return WordList::KindOf(longest[position].*place); });
    }
  }
}

}  // namespace chaintag
