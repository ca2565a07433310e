#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/core/names.h"
#include "model/core/result.h"
#include "model/core/status.h"

namespace chaintag {

// The convention by which labels such as B-PER and I-PER mark spans.
enum class Scheme { kNone, kBio, kIob1, kBioes, kBilou, kBmes };

template <>
struct EnumNames<Scheme> {
  static constexpr std::array kNames{"none", "bio", "iob1", "bioes", "bilou", "bmes"};
};

// A label must fit in a cell of a column file.
absl::Status CheckLabelName(std::string_view name);

// A model's labels, and what they mean under its scheme. Immutable, so threads may share it.
class LabelSet {
 public:
  // Stands for the place before the first position or after the last.
  static constexpr Label kBoundary = ~Label{0};

  LabelSet() = default;
  // Fails if a name is repeated or does not fit the scheme.
  static absl::StatusOr<LabelSet> Create(std::vector<std::string> names, Scheme scheme);

  // Reads whatever the names say under any scheme, and the rest as O. For judging labels that may
  // not be a model's own. The names must differ.
  static LabelSet Lenient(std::vector<std::string> names);
  // The first scheme that every name fits, or kNone.
  static Scheme SchemeFitting(std::span<const std::string> names);

  // The label of a position in a span. With no scheme it is the type.
  static std::string NameInSpan(Scheme scheme, std::string_view type, bool is_first, bool is_last);

  size_t size() const { return names_.size(); }
  const std::vector<std::string>& names() const { return names_; }
  const std::string& operator[](Label label) const { return names_[label]; }
  // The same name, with the slack after it that CopyWithSlack needs.
  std::string_view WithSlack(Label label) const {
    return {&joined_names_[name_starts_[label]], name_starts_[label + 1] - name_starts_[label]};
  }
  size_t longest_name() const { return longest_name_; }
  std::optional<Label> Find(std::string_view name) const;
  // Like Find, with an error that lists the labels.
  absl::StatusOr<Label> Require(std::string_view name) const;

  Scheme scheme() const { return scheme_; }
  bool IsOutside(Label label) const { return meanings_[label].role == Role::kOutside; }
  // Whether the spans are the words of a text: they have no types and nothing lies between them.
  bool MarksWords() const;
  // "PER" for B-PER; empty for a bare B.
  std::string_view TypeOf(Label label) const;
  // The labels of spans of the same type as `label`.
  std::span<const Label> SameType(Label label) const { return types_[meanings_[label].type]; }

  // Whether `label` carries on the span that `previous` is in, by conlleval's rules. Any other
  // label but O starts a span, so every labelling can be read, well formed or not.
  bool Continues(Label previous, Label label) const {
    const Meaning before = meanings_[previous];
    const Meaning here = meanings_[label];
    // As one comparison, since labels cannot be predicted.
    return before.open_type == here.needed_type;
  }
  // Whether it is an I, M, E or L.
  bool CanContinue(Label label) const { return NeedsOpen(meanings_[label].role); }
  void FindSpans(std::span<const Label> labels, std::vector<Span>& spans) const;

  // Whether a well-formed labelling can have this step. Either end may be kBoundary.
  bool Allows(Label previous, Label label) const;

 private:
  enum class Role : uint8_t { kOutside, kBegin, kInside, kEnd, kSingle };
  struct Meaning {
    Role role = Role::kOutside;
    uint32_t type = 0;
    // Its type, if it leaves a span open and if it needs one. Otherwise each matches nothing.
    uint32_t open_type = 0;
    uint32_t needed_type = 0;
  };

  static bool LeavesOpen(Role role) { return role == Role::kBegin || role == Role::kInside; }
  static bool NeedsOpen(Role role) { return role == Role::kInside || role == Role::kEnd; }
  static absl::StatusOr<LabelSet> Build(std::vector<std::string> names, Scheme scheme,
                                        bool lenient);
  static std::optional<Role> RoleOf(std::string_view name, Scheme scheme);

  std::vector<std::string> names_;
  std::string joined_names_;
  std::vector<size_t> name_starts_{0};
  size_t longest_name_ = 0;
  absl::flat_hash_map<std::string, Label> ids_;
  Scheme scheme_ = Scheme::kNone;
  std::vector<Meaning> meanings_;
  std::vector<std::vector<Label>> types_;  // Type 0 is that of O.
};

}  // namespace chaintag
