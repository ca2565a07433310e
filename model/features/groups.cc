#include "model/features/groups.h"

#include <algorithm>

namespace chaintag {
namespace {

// A row has room for every slot, so lines far apart are better off in separate groups.
constexpr int kWidestGap = 2;
constexpr int kMostSlots = 11;

// Adds `line`, whose anchor is no later than the group's, if it reads the same body.
bool Join(const Group& line, Group& group) {
  const int slot = group.Anchor() - line.Anchor();
  const int gap = slot - static_cast<int>(group.slots - 1);
  const auto same = [slot](const GroupPart& ours, const GroupPart& theirs) {
    return ours.attribute == theirs.attribute && ours.offset == theirs.offset + slot &&
           ours.following == theirs.following;
  };
  if (line.kind != FeatureKind::kState || group.kind != FeatureKind::kState || gap < 1 ||
      gap > kWidestGap || slot >= kMostSlots ||
      !std::equal(group.parts.begin(), group.parts.end(), line.parts.begin(), line.parts.end(),
                  same)) {
    return false;
  }
  group.members.push_back({line.members[0].prefix, static_cast<size_t>(slot)});
  group.slots = slot + 1;
  return true;
}

absl::StatusOr<Group> GroupOfOne(const TemplateLine& line, const FeatureSpec& spec,
                                 const InputSpec& input, Attributes& attributes) {
  Group group{.kind = line.kind, .members = {{line.prefix, 0}}};
  if (line.kind == FeatureKind::kEdge && line.macros.empty()) group.role = Group::Role::kTransition;
  for (const Macro& macro : line.macros) {
    if (macro.column >= input.columns) {
      return Invalid("it reads column {}, but the data has {}, counted from 0{}", macro.column,
                     Counted(input.columns, "input column"),
                     macro.column == input.columns && input.columns != 0
                         ? ". The label cannot be a feature"
                         : "");
    }
    CHAINTAG_ASSIGN(const size_t attribute, attributes.Add(macro, spec, input.tokenizer));
    group.has_many_values = attributes[attribute].HasManyValues();
    if (group.has_many_values && (line.macros.size() > 1 || macro.absolute)) {
      return Invalid(
          "{} makes many features, so its macro must be the only one in the line, with no @",
          attributes[attribute].step.name);
    }
    group.parts.push_back({attribute, macro.absolute ? 0 : macro.offset,
                           macro.reading == Macro::Reading::kNumber, macro.following,
                           HashText(macro.following)});
  }
  return group;
}

// Whether a row that is summed for each word could hold it. A far offset would make that row wide.
bool ReadsOneWord(const Group& group, const Attributes& attributes) {
  return group.kind == FeatureKind::kState && group.role == Group::Role::kTemplate &&
         std::max(group.Anchor(), static_cast<int>(group.slots) - 1 - group.Anchor()) <=
             kMostSlots / 2 &&
         std::all_of(group.parts.begin(), group.parts.end(), [&](const GroupPart& part) {
           const Attribute& attribute = attributes[part.attribute];
           return part.offset == group.Anchor() && !attribute.NeedsContext() &&
                  attribute.column == attributes[group.parts[0].attribute].column;
         });
}

// A column's cells are worth keeping as words if steps apply to them. But a word keeps only one
// hash of an attribute for its context to read, so that rules out numbers and other n-grams.
std::vector<bool> ColumnsWithWords(const std::vector<Group>& groups, const Attributes& attributes,
                                   size_t columns) {
  std::vector<bool> has_words(columns);
  for (size_t id = 0; id < attributes.size(); ++id) {
    if (attributes[id].parent != Attribute::kNone && !attributes[id].NeedsContext())
      has_words[attributes[id].column] = true;
  }
  for (const Group& group : groups) {
    for (const GroupPart& part : group.parts) {
      if (part.has_value || (group.has_many_values && !ReadsOneWord(group, attributes)))
        has_words[attributes[part.attribute].column] = false;
    }
  }
  return has_words;
}

void AssignScopes(const std::vector<bool>& has_words, const Attributes& attributes,
                  std::vector<Group>& groups) {
  // A line with no macro can go with any word.
  const size_t first_with_words =
      std::find(has_words.begin(), has_words.end(), true) - has_words.begin();
  for (Group& group : groups) {
    group.column =
        group.parts.empty() ? first_with_words : attributes[group.parts[0].attribute].column;
    if (group.kind == FeatureKind::kEdge) {
      group.scope = Scope::kEdge;
    } else if (group.column < has_words.size() && has_words[group.column] &&
               ReadsOneWord(group, attributes)) {
      group.scope = Scope::kWord;
    } else if (group.role == Group::Role::kTemplate && !group.has_many_values &&
               std::none_of(group.parts.begin(), group.parts.end(),
                            std::mem_fn(&GroupPart::has_value))) {
      group.scope = Scope::kRegular;
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<Group>> GroupLines(const Template& lines, const FeatureSpec& spec,
                                              const InputSpec& input, Attributes& attributes,
                                              std::vector<bool>& has_words) {
  std::vector<Group> singles;
  for (const TemplateLine& line : lines.lines) {
    absl::StatusOr<Group> single = GroupOfOne(line, spec, input, attributes);
    CHAINTAG_TRY(At(spec.name, line.number, single.status()));
    singles.push_back(*std::move(single));
  }
  std::stable_sort(singles.begin(), singles.end(),
                   [](const Group& a, const Group& b) { return a.Anchor() > b.Anchor(); });
  std::vector<Group> groups;
  for (Group& single : singles) {
    if (std::none_of(groups.begin(), groups.end(),
                     [&](Group& group) { return Join(single, group); })) {
      groups.push_back(std::move(single));
    }
  }
  if (input.named_features) groups.push_back({.role = Group::Role::kNamed, .members = {{"", 0}}});
  has_words = ColumnsWithWords(groups, attributes, input.columns);
  AssignScopes(has_words, attributes, groups);
  std::stable_sort(groups.begin(), groups.end(),
                   [](const Group& a, const Group& b) { return a.scope < b.scope; });
  for (size_t index = 0; index < groups.size(); ++index) groups[index].seed = SeedFor(index);
  return groups;
}

}  // namespace chaintag
