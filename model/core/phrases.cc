#include "model/core/phrases.h"

#include <cmath>
#include <set>

#include "model/core/label_set.h"
#include "model/core/limits.h"
#include "model/core/text.h"

namespace chaintag {
namespace {

std::string WithSingleSpaces(std::string_view text) {
  std::string tidy;
  text = TrimSpace(text);
  for (size_t index = 0; index < text.size();) {
    const size_t start = index;
    if (!IsSpace(NextCodePoint(text, index))) {
      tidy.append(text, start, index - start);
    } else if (!tidy.ends_with(' ')) {
      tidy += ' ';
    }
  }
  return tidy;
}

}  // namespace

absl::StatusOr<Phrases> Phrases::Create(std::vector<Phrase> phrases) {
  // It bounds what trying them costs at each place of a text.
  constexpr size_t kLongest = 500;
  std::set<std::string> types;
  for (Phrase& phrase : phrases) {
    phrase.text = WithSingleSpaces(phrase.text);
    if (phrase.text.empty() || !IsUtf8(phrase.text))
      return Invalid("a phrase is empty, or is not UTF-8");
    if (phrase.text.size() > kLongest)
      return TooLarge("the phrase {} is longer than the limit of {} bytes", Quoted(phrase.text),
                      kLongest);
    if (!(std::abs(phrase.weight.value_or(0)) <= kMaxWeight))
      return Invalid("the weight of {} must be a number within ±{:g}", Quoted(phrase.text),
                     kMaxWeight);
    if (types.insert(phrase.type).second && !phrase.type.empty())
      CHAINTAG_TRY(CheckLabelName(phrase.type));
    if (types.size() > kMaxLabels)
      return TooLarge("the phrases have more than the limit of {} types", kMaxLabels);
  }
  if (!std::ranges::is_sorted(phrases, {}, &Phrase::text))
    std::ranges::stable_sort(phrases, {}, &Phrase::text);
  phrases.erase(std::ranges::unique(phrases, {}, &Phrase::text).begin(), phrases.end());
  Phrases made;
  made.parts_ =
      std::make_shared<const Parts>(Parts{std::move(phrases), {types.begin(), types.end()}});
  return made;
}

std::string Phrases::Text() const {
  std::string lines;
  for (const auto& [text, type, weight] : all())
    lines += fmt::format("{}\t{}\t{}\n", text, type, weight ? fmt::to_string(*weight) : "");
  return lines;
}

absl::StatusOr<Phrases> Phrases::FromText(std::string_view text) {
  std::vector<Phrase> phrases;
  while (!text.empty()) {
    std::string_view line = TakeUntil(text, '\n');
    phrases.push_back({std::string(TakeUntil(line, '\t')), std::string(TakeUntil(line, '\t')),
                       ParseNumber<float>(line)});
  }
  return Create(std::move(phrases));
}

}  // namespace chaintag
