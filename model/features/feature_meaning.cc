#include "model/features/feature_meaning.h"

#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "model/core/text.h"

namespace chaintag {
namespace {

std::string Shown(std::string_view text) { return fmt::format("“{}”", EscapeBytes(text)); }

bool IsPadding(std::string_view value) {
  return value.size() > 3 && (value.starts_with("_B") || value.starts_with("_x")) &&
         (value[2] == '-' || value[2] == '+');
}

// The value is a position's part in an entry, or the entry's length; then a colon and its value.
std::string SaidOfList(const Step& step, std::string_view value) {
  static const std::map<std::string_view, std::string_view> kVerbs{
      {"B", "starts"},      {"I", "is inside"},      {"E", "ends"},   {"S", "is"},
      {"starts", "starts"}, {"inside", "is inside"}, {"ends", "ends"}};
  const std::string_view part = TakeUntil(value, ':');
  const bool is_length = step.name != "list";
  const auto found = kVerbs.find(is_length ? std::string_view(step.name) : part);
  const std::string_view verb = found == kVerbs.end() ? "is in" : found->second;
  const std::string source =
      step.argument.empty() ? "span known from training" : "entry of " + EscapeBytes(step.argument);
  if (part == "O" || part == "0") return fmt::format("{} no {}", verb, source);
  return fmt::format("{} {} {}{}{}", verb, step.argument.empty() ? "a" : "an", source,
                     value.empty() ? "" : " as " + Shown(value),
                     is_length ? fmt::format(", {} long", EscapeBytes(part)) : "");
}

// What the last step that cuts or describes the text says of it.
std::string Said(std::span<const Step> steps, std::string_view value) {
  static const std::map<std::string_view, std::string_view> kSayings{
      {"prefix", "begins with {0}"},
      {"suffix", "ends in {0}"},
      {"ngrams", "contains {0}"},
      {"length", "has the length {0}"},
      {"shape", "has the shape {0}"},
      {"class", "has characters of the kind {0}"},
      {"test", "gives {0} for the pattern {1}"},
      {"wapiti-test", "gives {0} for the pattern {1}"},
      {"match", "has the part {0}"},
      {"wapiti-match", "has the part {0}"},
      {"share", "is in a sequence in which {0} quarters pass a test"},
      {"map", "has {0} in the list {1}"},
      {kLabelsStep, "was labelled {0} in training"},
      {kVectorStep, "is like other words in dimension {0} of its vector"}};
  const bool is_cut_from_more = std::ranges::any_of(
      steps, [](const Step& step) { return step.name == "map" || step.name == "shape"; });
  for (const Step& step : steps | std::views::reverse) {
    if (step.name == "list" || step.name == "starts" || step.name == "inside" ||
        step.name == "ends")
      return SaidOfList(step, value);
    if (step.name == kLabelsStep && value.empty()) return "was not seen in training";
    if (step.name == kVectorStep && value == "none") return "has no vector";
    const auto saying = kSayings.find(step.name);
    if (saying == kSayings.end() ||
        (is_cut_from_more && (step.name == "prefix" || step.name == "suffix")))
      continue;
    if (value.empty() && step.name.ends_with("match"))
      return "has no part that matches " + Shown(step.argument);
    return fmt::format(fmt::runtime(saying->second), Shown(value), Shown(step.argument));
  }
  return "is " + Shown(value);
}

}  // namespace

std::string FeatureMeanings::PlaceOf(const Macro& macro) const {
  const int distance = std::abs(macro.offset);
  const bool is_before = macro.offset < 0;
  const std::string place =
      macro.absolute
          ? fmt::format("{} {} from the {}", unit_, distance, is_before ? "end" : "start")
      : distance == 0 ? fmt::format("this {}", unit_)
      : distance == 1 ? fmt::format("the {} {}", is_before ? "previous" : "next", unit_)
                      : fmt::format("the {} {} {}", unit_, distance, is_before ? "back" : "ahead");
  return macro.column == 0 ? place : fmt::format("column {} of {}", macro.column, place);
}

std::string FeatureMeanings::Clause(const Macro& macro, std::string_view value) const {
  if (macro.reading == Macro::Reading::kNumber) return "the number in " + PlaceOf(macro);
  if (!IsPadding(value)) return PlaceOf(macro) + ' ' + Said(macro.steps, value);
  const bool is_start = value[2] == '-';
  const int from_edge = std::abs(macro.offset) - ParseNumber<int>(value.substr(3)).value_or(0);
  if (macro.absolute) return "the sequence is short";
  return from_edge == 0 ? fmt::format("this is the {} {}", is_start ? "first" : "last", unit_)
                        : fmt::format("this is {} {} from the {}", unit_, from_edge + 1,
                                      is_start ? "start" : "end");
}

std::string FeatureMeanings::Of(FeatureKind kind, std::string_view name) const {
  const TemplateLine* line = nullptr;
  for (const TemplateLine& each : lines_.lines) {
    const bool fits = each.kind == kind &&
                      (each.macros.empty() ? name == each.prefix : name.starts_with(each.prefix));
    if (fits && (line == nullptr || each.prefix.size() > line->prefix.size())) line = &each;
  }
  if (line == nullptr) return EscapeBytes(name);
  if (line->macros.empty()) return kind == FeatureKind::kState ? "this label is common" : "";
  std::string_view body = name.substr(line->prefix.size());
  std::vector<std::string> clauses;
  for (const Macro& macro : line->macros) {
    size_t end = 0;
    if (macro.reading == Macro::Reading::kNumber) {
      // It adds nothing to the name.
    } else if (&macro == &line->macros.back()) {
      end = body.size() - std::min(body.size(), macro.following.size());
    } else if (!macro.following.empty()) {
      end = std::min(body.find(macro.following), body.size());
    } else if (IsPadding(body)) {
      end = std::min(body.find_first_not_of("0123456789", 3), body.size());
    } else if (!body.empty()) {
      // With nothing between two values, one of them is a character.
      NextCodePoint(body, end);
      if (!macro.steps.empty() && macro.steps.back().name == "list")
        end = body.size() - LastCodePoints(body, 1).size();
    }
    const std::string clause = Clause(macro, body.substr(0, end));
    if (!std::ranges::contains(clauses, clause)) clauses.push_back(clause);
    body.remove_prefix(std::min(body.size(), end + macro.following.size()));
  }
  return fmt::to_string(fmt::join(clauses, ", and "));
}

}  // namespace chaintag
