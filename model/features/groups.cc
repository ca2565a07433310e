#include "model/features/groups.h"

#include <algorithm>

namespace chaintag {
namespace {

// A row has room for every slot, so lines far apart are better off in separate groups.
constexpr int kWidestGap = 2;
constexpr int kMostSlots = 11;

int Anchor(const Group& group) {
  const auto relative = std::find_if(group.parts.begin(), group.parts.end(),
                                     [](const GroupPart& part) { return !part.absolute; });
  return relative == group.parts.end() ? 0 : relative->offset;
}

// Adds `line`, whose anchor is no later than the group's, if it reads the same body.
bool Join(const Group& line, Group& group) {
  const int slot = Anchor(group) - Anchor(line);
  const int gap = slot - static_cast<int>(group.slots - 1);
  const auto same = [slot](const GroupPart& ours, const GroupPart& theirs) {
    return ours.attribute == theirs.attribute && ours.absolute == theirs.absolute &&
           ours.offset == theirs.offset + (ours.absolute ? 0 : slot) &&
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
    if (attributes[attribute].source == Attribute::Source::kNgrams &&
        (line.macros.size() > 1 || macro.absolute)) {
      return Invalid(
          "ngrams makes many features, so its macro must be the only one in the line, with no @");
    }
    group.parts.push_back(
        {attribute, macro.offset, macro.absolute, macro.following, HashText(macro.following)});
  }
  group.is_plain =
      !group.parts.empty() && group.parts.back().following.empty() &&
      std::none_of(group.parts.begin(), group.parts.end(), [&](const GroupPart& part) {
        return part.absolute || attributes[part.attribute].source == Attribute::Source::kNumber;
      });
  return group;
}

// Adjacent parts that read one word become one, which is hashed once for each distinct word.
void JoinParts(Group& group, Attributes& attributes) {
  std::vector<GroupPart>& parts = group.parts;
  if (std::all_of(parts.begin(), parts.end(),
                  [&](const GroupPart& part) { return part.offset == parts[0].offset; }))
    return;
  for (size_t index = 1; index < parts.size(); ++index) {
    const GroupPart& before = parts[index - 1];
    GroupPart& part = parts[index];
    if (before.absolute || part.absolute || before.offset != part.offset) continue;
    const size_t reach = std::max(part.offset, static_cast<int>(group.slots) - 1 - part.offset);
    if (const std::optional<size_t> joined =
            attributes.Join(before.attribute, before.following, part.attribute, reach)) {
      part.attribute = *joined;
      parts.erase(parts.begin() + static_cast<ptrdiff_t>(--index));
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<Group>> GroupLines(const Template& lines, const FeatureSpec& spec,
                                              const InputSpec& input, Attributes& attributes) {
  std::vector<Group> singles;
  for (const TemplateLine& line : lines.lines) {
    absl::StatusOr<Group> single = GroupOfOne(line, spec, input, attributes);
    CHAINTAG_TRY(At(spec.name, line.number, single.status()));
    singles.push_back(*std::move(single));
  }
  std::stable_sort(singles.begin(), singles.end(),
                   [](const Group& a, const Group& b) { return Anchor(a) > Anchor(b); });
  std::vector<Group> groups;
  for (Group& single : singles) {
    if (std::none_of(groups.begin(), groups.end(),
                     [&](Group& group) { return Join(single, group); })) {
      groups.push_back(std::move(single));
    }
  }
  for (Group& group : groups) JoinParts(group, attributes);
  if (input.named_features) groups.push_back({.role = Group::Role::kNamed, .members = {{"", 0}}});
  std::stable_sort(groups.begin(), groups.end(),
                   [](const Group& a, const Group& b) { return a.kind < b.kind; });
  for (size_t index = 0; index < groups.size(); ++index) groups[index].seed = SeedFor(index);
  return groups;
}

}  // namespace chaintag
