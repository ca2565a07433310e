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

// How labels such as B-PER and I-PER mark spans.
enum class Scheme { kNone, kBio, kIob1, kBioes, kBilou, kBmes, kGrobid, kRuns };

template <>
struct EnumNames<Scheme> {
  static constexpr std::array kNames{"none",  "bio",  "iob1",   "bioes",
                                     "bilou", "bmes", "grobid", "runs"};
};

// A scheme, and how a model's labels spell it.
struct Marking {
  Scheme scheme = Scheme::kNone;
  bool is_lower_case = false;  // b-PER
  bool is_suffix = false;      // PER-B
  char joint = '-';
  std::string outside = "O";

  // The label of a position in a span. With no marks it is the type.
  std::string NameInSpan(std::string_view type, bool is_first, bool is_last) const;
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

  // The first scheme with marks that every name fits, or kNone.
  static Scheme SchemeFitting(std::span<const std::string> names);

  // These two are for judging labels that may not be a model's own. They read whatever the names
  // say under any like scheme, and the rest as O. A name that is added must be new.
  LabelSet Lenient() const;
  LabelSet With(std::string_view name) const;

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

  Scheme scheme() const { return marking_.scheme; }
  const Marking& marking() const { return marking_; }
  // Whether its scheme can rule out a labelling.
  bool CanEnforce() const { return scheme() != Scheme::kNone && scheme() != Scheme::kRuns; }
  bool IsOutside(Label label) const { return meanings_[label].role == Role::kOutside; }
  // Whether the spans are the words of a text: they have no types and nothing lies between them.
  bool MarksWords() const;
  // "PER" for B-PER; empty for a bare B.
  std::string_view TypeOf(Label label) const { return type_names_[meanings_[label].type]; }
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
  static absl::StatusOr<LabelSet> Build(std::vector<std::string> names, Marking marking,
                                        bool lenient);
  // A name's role and type, if it fits.
  static std::optional<std::pair<Role, std::string_view>> Read(std::string_view name,
                                                               const Marking& marking);
  // The spelling of a scheme that the most names fit, and how many those are.
  static std::pair<Marking, size_t> BestMarking(std::span<const std::string> names, Scheme scheme);

  std::vector<std::string> names_;
  std::string joined_names_;
  std::vector<size_t> name_starts_{0};
  size_t longest_name_ = 0;
  absl::flat_hash_map<std::string, Label> ids_;
  Marking marking_;
  std::vector<Meaning> meanings_;
  std::vector<std::vector<Label>> types_;  // Type 0 is that of O.
  std::vector<std::string> type_names_;
};

}  // namespace chaintag
