#pragma once

#include "model/features/template.h"

namespace chaintag {

// Says in words what a feature's name means: "the previous word is “to”".
// Immutable, so threads may share it.
class FeatureMeanings {
 public:
  // `unit` is what a position is, such as "word".
  FeatureMeanings(Template lines, std::string_view unit) : lines_(std::move(lines)), unit_(unit) {}

  // A name that no line makes is the caller's own, and so stands as it is.
  std::string Of(FeatureKind kind, std::string_view name) const;

 private:
  std::string PlaceOf(const Macro& macro) const;
  std::string Clause(const Macro& macro, std::string_view value) const;

  Template lines_;
  std::string_view unit_;
};

}  // namespace chaintag
