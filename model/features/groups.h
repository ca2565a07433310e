// Template lines that differ only in their prefix and by an offset share one look-up:
//
//   U1:%x[-1,0]/%x[0,0]     at position i, and
//   U2:%x[0,0]/%x[1,0]      at position i - 1
//
// both end in the same text, their body. A group's key is the hash of a body, and leads to one row
// that holds the weights of all of the group's lines, for adjacent positions.
#pragma once

#include <string>
#include <vector>

#include "model/features/attributes.h"
#include "model/features/keys.h"

namespace chaintag {

// One macro of a group, as the line in slot 0 reads it.
struct GroupPart {
  size_t attribute = 0;
  int offset = 0;
  bool has_value = false;  // It is a number, which multiplies the key's value.
  std::string following;
  TextHash following_hash = kEmptyText;
};

// One line of a group. A key at place i stands for this line's feature at i + slot.
struct GroupMember {
  std::string prefix;
  size_t slot = 0;
};

struct Group {
  enum class Role {
    kTemplate,
    kTransition,  // An edge line with no macro: the same at every edge, so it is never extracted.
    kNamed,       // Features that the caller supplies. Its one member has no prefix.
  };

  FeatureKind kind = FeatureKind::kState;
  Role role = Role::kTemplate;
  Scope scope = Scope::kIrregular;
  size_t column = 0;  // Of its word, if it has that scope.
  uint64_t seed = 0;
  std::vector<GroupPart> parts = {};
  std::vector<GroupMember> members = {};
  size_t slots = 1;
  bool has_many_values = false;  // Its one part has n-grams or a vector.

  // The offset of its first part, in slot 0.
  int Anchor() const { return parts.empty() ? 0 : parts[0].offset; }
  uint64_t KeyOf(const TextHash& body) const { return body.id + seed; }
};

// Adds what the lines read to `attributes`, and says of each column whether its cells are kept as
// words. The groups are in the order of their scopes.
absl::StatusOr<std::vector<Group>> GroupLines(const Template& lines, const FeatureSpec& spec,
                                              const InputSpec& input, Attributes& attributes,
                                              std::vector<bool>& has_words);

}  // namespace chaintag
