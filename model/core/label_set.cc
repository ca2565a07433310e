#include "model/core/label_set.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "model/core/text.h"

namespace chaintag {

namespace {

// For each scheme, the letters of kBegin and the roles after it.
constexpr std::array<std::string_view, 6> kLetters{"", "BI", "BI", "BIES", "BILU", "BMES"};

}  // namespace

absl::Status CheckLabelName(std::string_view name) {
  constexpr size_t kLongest = 500;
  if (name.empty() || name.find_first_of("\t\r\n") != std::string_view::npos) {
    return Invalid("the label {} is empty, or holds a tab or a line break", Quoted(name));
  }
  if (name.size() > kLongest)
    return TooLarge("the label {} is longer than the limit of {} bytes", Quoted(name), kLongest);
  return absl::OkStatus();
}

std::optional<LabelSet::Role> LabelSet::RoleOf(std::string_view name, Scheme scheme) {
  if (scheme == Scheme::kNone || name == "O") return Role::kOutside;
  const bool typed = name.size() > 2 && (name[1] == '-' || name[1] == '_');
  if (name.size() != 1 && !typed) return std::nullopt;
  const size_t index = kLetters[static_cast<size_t>(scheme)].find(name[0]);
  if (index == std::string_view::npos) return std::nullopt;
  return static_cast<Role>(index + 1);
}

std::string LabelSet::NameInSpan(Scheme scheme, std::string_view type, bool is_first,
                                 bool is_last) {
  const std::string_view letters = kLetters[static_cast<size_t>(scheme)];
  if (letters.empty()) return std::string(type);
  const bool marks_ends = letters.size() > 2;
  const Role role = is_last && marks_ends ? (is_first ? Role::kSingle : Role::kEnd)
                                          : (is_first ? Role::kBegin : Role::kInside);
  return fmt::format("{}{}{}", letters[static_cast<size_t>(role) - 1], type.empty() ? "" : "-",
                     type);
}

Scheme LabelSet::SchemeFitting(std::span<const std::string> names) {
  for (const Scheme scheme : {Scheme::kBio, Scheme::kBioes, Scheme::kBilou, Scheme::kBmes}) {
    if (std::all_of(names.begin(), names.end(),
                    [scheme](const std::string& name) { return RoleOf(name, scheme); }))
      return scheme;
  }
  return Scheme::kNone;
}

absl::StatusOr<LabelSet> LabelSet::Create(std::vector<std::string> names, Scheme scheme) {
  return Build(std::move(names), scheme, false);
}

LabelSet LabelSet::Lenient(std::vector<std::string> names) {
  return *Build(std::move(names), Scheme::kBioes, true);
}

absl::StatusOr<LabelSet> LabelSet::Build(std::vector<std::string> names, Scheme scheme,
                                         bool lenient) {
  LabelSet set;
  set.names_ = std::move(names);
  set.scheme_ = scheme;
  set.types_.emplace_back();
  std::map<std::string_view, uint32_t> type_ids;
  for (Label label = 0; label < set.size(); ++label) {
    const std::string& name = set[label];
    if (!set.ids_.emplace(name, label).second) {
      return Invalid("the label {} is listed twice", Quoted(name));
    }
    const std::optional<Role> role = RoleOf(name, lenient ? SchemeFitting({&name, 1}) : scheme);
    if (!role) {
      return Invalid("the label {} does not fit the {} scheme", Quoted(name), NameOf(scheme));
    }
    uint32_t type = 0;
    if (role != Role::kOutside) {
      type = type_ids.emplace(set.TypeOf(label), set.types_.size()).first->second;
      if (type == set.types_.size()) set.types_.emplace_back();
    }
    set.types_[type].push_back(label);
    set.meanings_.push_back({*role, type, LeavesOpen(*role) ? type : UINT32_MAX,
                             NeedsOpen(*role) ? type : UINT32_MAX - 1});
    set.longest_name_ = std::max(set.longest_name_, name.size());
    set.name_starts_.push_back(set.joined_names_.append(name).size());
  }
  set.joined_names_.append(kSlack, 0);
  return set;
}

std::optional<Label> LabelSet::Find(std::string_view name) const {
  const auto found = ids_.find(absl::string_view(name.data(), name.size()));
  if (found == ids_.end()) return std::nullopt;
  return found->second;
}

absl::StatusOr<Label> LabelSet::Require(std::string_view name) const {
  if (const std::optional<Label> label = Find(name)) return *label;
  constexpr size_t kMostListed = 12;
  std::vector<std::string> listed;
  for (Label label = 0; label < std::min(size(), kMostListed); ++label) {
    listed.push_back(Quoted(names_[label]));
  }
  return Invalid("the model has no label {}; it has {}{}", Quoted(name), fmt::join(listed, ", "),
                 size() > kMostListed ? fmt::format(" and {} more", size() - kMostListed) : "");
}

bool LabelSet::MarksWords() const {
  return types_.size() == 2 && types_[0].empty() && TypeOf(0).empty();
}

std::string_view LabelSet::TypeOf(Label label) const {
  const std::string_view name = names_[label];
  return name.substr(std::min<size_t>(2, name.size()));
}

void LabelSet::FindSpans(std::span<const Label> labels, std::vector<Span>& spans) const {
  spans.clear();
  if (scheme_ == Scheme::kNone) return;
  for (uint32_t position = 0; position < labels.size(); ++position) {
    if (position > 0 && Continues(labels[position - 1], labels[position])) {
      ++spans.back().end;
    } else if (!IsOutside(labels[position])) {
      spans.push_back({.start = position, .end = position + 1});
    }
  }
}

bool LabelSet::Allows(Label previous, Label label) const {
  const Meaning before = previous == kBoundary ? Meaning{} : meanings_[previous];
  const Meaning here = label == kBoundary ? Meaning{} : meanings_[label];
  const bool same_type = before.type == here.type;
  switch (scheme_) {
    case Scheme::kNone:
      return true;
    case Scheme::kBio:
      return here.role != Role::kInside || same_type;
    case Scheme::kIob1:  // B only parts two spans of one type.
      return here.role != Role::kBegin || same_type;
    default:
      return LeavesOpen(before.role) ? same_type && NeedsOpen(here.role) : !NeedsOpen(here.role);
  }
}

}  // namespace chaintag
