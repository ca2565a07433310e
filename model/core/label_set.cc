#include "model/core/label_set.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "model/core/text.h"

namespace chaintag {

namespace {

// For each scheme, the letters of kBegin and the roles after it.
constexpr std::array<std::string_view, 8> kLetters{"", "BI", "BI", "BIES", "BILU", "BMES", "", ""};
constexpr std::array kSchemesWithMarks{Scheme::kBio, Scheme::kBioes, Scheme::kBilou, Scheme::kBmes,
                                       Scheme::kGrobid};

char InCase(char letter, const Marking& marking) {
  return marking.is_lower_case ? absl::ascii_tolower(letter) : letter;
}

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

std::string Marking::NameInSpan(std::string_view type, bool is_first, bool is_last) const {
  if (scheme == Scheme::kGrobid) return fmt::format("{}<{}>", is_first ? "I-" : "", type);
  const std::string_view letters = kLetters[static_cast<size_t>(scheme)];
  if (letters.empty()) return std::string(type);
  const bool marks_end = is_last && letters.size() > 2;
  const char mark = InCase(letters[marks_end ? (is_first ? 3 : 2) : (is_first ? 0 : 1)], *this);
  if (type.empty()) return {mark};
  return is_suffix ? fmt::format("{}{}{}", type, joint, mark)
                   : fmt::format("{}{}{}", mark, joint, type);
}

std::optional<std::pair<LabelSet::Role, std::string_view>> LabelSet::Read(std::string_view name,
                                                                          const Marking& marking) {
  const Scheme scheme = marking.scheme;
  if (scheme == Scheme::kNone || name == "O" || (marking.is_lower_case && name == "o"))
    return {{Role::kOutside, ""}};
  if (scheme == Scheme::kRuns) return {{Role::kInside, name}};
  if (scheme == Scheme::kGrobid) {
    const bool begins = name.starts_with("I-");
    name.remove_prefix(begins ? 2 : 0);
    if (name.size() < 3 || !name.starts_with('<') || !name.ends_with('>')) return std::nullopt;
    if (name == "<other>") return {{Role::kOutside, ""}};
    return {{begins ? Role::kBegin : Role::kInside, name.substr(1, name.size() - 2)}};
  }
  std::string_view type;
  if (name.size() != 1) {
    const char joint = name.size() > 2 ? name[marking.is_suffix ? name.size() - 2 : 1] : ' ';
    if (joint != '-' && joint != '_') return std::nullopt;
    type = name.substr(marking.is_suffix ? 0 : 2, name.size() - 2);
  }
  const char mark = marking.is_suffix ? name.back() : name.front();
  for (size_t index = 1; const char letter : kLetters[static_cast<size_t>(scheme)]) {
    if (InCase(letter, marking) == mark) return {{static_cast<Role>(index), type}};
    ++index;
  }
  return std::nullopt;
}

std::pair<Marking, size_t> LabelSet::BestMarking(std::span<const std::string> names,
                                                 Scheme scheme) {
  std::pair<Marking, size_t> best{{scheme}, 0};
  const bool has_letters = !kLetters[static_cast<size_t>(scheme)].empty();
  for (int style = 0; style < (has_letters ? 4 : 1); ++style) {
    Marking marking{.scheme = scheme, .is_lower_case = style % 2 == 1, .is_suffix = style >= 2};
    size_t fitting = 0;
    for (const std::string& name : names) {
      const auto reading = Read(name, marking);
      if (!reading) continue;
      ++fitting;
      if (reading->first == Role::kOutside) {
        if (scheme != Scheme::kNone && !name.starts_with("I-")) marking.outside = name;
      } else if (has_letters && name.size() > 2) {
        marking.joint = name[marking.is_suffix ? name.size() - 2 : 1];
      }
    }
    if (fitting > best.second) best = {marking, fitting};
  }
  return best;
}

Scheme LabelSet::SchemeFitting(std::span<const std::string> names) {
  for (const Scheme scheme : kSchemesWithMarks) {
    if (BestMarking(names, scheme).second == names.size()) return scheme;
  }
  return Scheme::kNone;
}

absl::StatusOr<LabelSet> LabelSet::Create(std::vector<std::string> names, Scheme scheme) {
  Marking marking = BestMarking(names, scheme).first;
  return Build(std::move(names), std::move(marking), false);
}

LabelSet LabelSet::Lenient() const {
  return *Build(
      names_,
      scheme() != Scheme::kNone ? marking_ : BestMarking(names_, SchemeFitting(names_)).first,
      true);
}

LabelSet LabelSet::With(std::string_view name) const {
  std::vector<std::string> names = names_;
  names.emplace_back(name);
  return *Build(std::move(names), marking_, true);
}

absl::StatusOr<LabelSet> LabelSet::Build(std::vector<std::string> names, Marking marking,
                                         bool lenient) {
  LabelSet set;
  set.names_ = std::move(names);
  set.marking_ = marking;
  set.types_.emplace_back();
  set.type_names_.emplace_back();
  std::map<std::string_view, uint32_t> type_ids;
  for (Label label = 0; label < set.size(); ++label) {
    const std::string& name = set[label];
    if (!set.ids_.emplace(name, label).second) {
      return Invalid("the label {} is listed twice", Quoted(name));
    }
    auto reading = Read(name, set.marking_);
    if (!reading && !lenient) {
      return Invalid("the label {} does not fit the {} scheme", Quoted(name), NameOf(set.scheme()));
    }
    for (size_t other = 0; !reading && other < kSchemesWithMarks.size(); ++other) {
      marking.scheme = kSchemesWithMarks[other];
      reading = Read(name, marking);
    }
    const auto [role, type_name] = reading.value_or(std::pair(Role::kOutside, std::string_view()));
    uint32_t type = 0;
    if (role != Role::kOutside) {
      type = type_ids.emplace(type_name, set.types_.size()).first->second;
      if (type == set.types_.size()) {
        set.types_.emplace_back();
        set.type_names_.emplace_back(type_name);
      }
    }
    set.types_[type].push_back(label);
    set.meanings_.push_back({role, type, LeavesOpen(role) ? type : UINT32_MAX,
                             NeedsOpen(role) ? type : UINT32_MAX - 1});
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

void LabelSet::FindSpans(std::span<const Label> labels, std::vector<Span>& spans) const {
  spans.clear();
  if (scheme() == Scheme::kNone) return;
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
  switch (scheme()) {
    case Scheme::kNone:
    case Scheme::kRuns:
      return true;
    case Scheme::kBio:
    case Scheme::kGrobid:
      return here.role != Role::kInside || same_type;
    case Scheme::kIob1:  // B only parts two spans of one type.
      return here.role != Role::kBegin || same_type;
    default:
      return LeavesOpen(before.role) ? same_type && NeedsOpen(here.role) : !NeedsOpen(here.role);
  }
}

}  // namespace chaintag
