// The template language, which extends CRF++'s. docs/templates.md describes it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/core/limits.h"
#include "model/core/status.h"
#include "model/features/word_vectors.h"

namespace chaintag {

inline constexpr int kMaxOffset = 100;

inline constexpr size_t kMaxTemplateLines = 2'000;
inline constexpr size_t kMaxMacrosInLine = 32;
inline constexpr size_t kMaxStepsInMacro = 16;

enum class FeatureKind { kState, kEdge };

// A step that is written with no argument, and is given one: the name of its list, which is the
// macro up to that step.
inline constexpr std::string_view kLabelsStep = "labels";

// `suffix 3`, `test "^[0-9]+$"`: one change made to a cell's text.
struct Step {
  std::string name;
  std::string argument;

  auto operator<=>(const Step&) const = default;
};

// `%x[-1,0|lower]`, and the plain text after it.
struct Macro {
  enum class Reading : char {
    kText = 'x',
    kNumber = 'n',  // Adds nothing to the feature's name, and multiplies its value.
    kWapiti = 'w',  // Text, with Wapiti's padding, to which the steps apply too.
  };

  Reading reading = Reading::kText;
  int offset = 0;
  bool absolute = false;  // @1 is the first position and @-1 the last.
  size_t column = 0;
  std::vector<Step> steps;
  std::string following;
};

struct TemplateLine {
  size_t number = 0;
  FeatureKind kind = FeatureKind::kState;
  std::string prefix;  // The text before the first macro.
  std::vector<Macro> macros;

  bool UsesLexicon() const;
};

struct Template {
  std::vector<TemplateLine> lines;
  std::vector<std::string> warnings;  // About lines that were ignored, as CRF++ ignores them.

  // From a line such as "# defaults: --l1 0.05 --l2 0.1".
  std::optional<double> l1;
  std::optional<double> l2;
  // From "# default: --tolerance 0.1". Format 1 has no room for it on the other line.
  std::optional<double> tolerance;

  // The highest column that a macro reads, plus one.
  size_t Width() const;
  bool HasEdges() const;
  bool HasStep(std::string_view name) const;
  // The lists that its steps name, with the lexicon as the empty name.
  std::vector<std::string> ListNames() const;
  // Those that hold counts of labels, each with the macro whose texts are counted.
  std::map<std::string, Macro> CountedMacros() const;
};

// All that defines a model's features, as it is stored.
struct FeatureSpec {
  std::string name = "template";  // For messages; it is not stored.
  std::string text;
  std::map<std::string, std::string> lists;  // The content of each of ListNames().
  WordVectors vectors = {};                  // May be empty.
};

// Errors begin with `name` and the line.
absl::StatusOr<Template> ParseTemplate(std::string_view text, std::string_view name);

// A macro as ParseTemplate reads it.
std::string MacroText(const Macro& macro);

}  // namespace chaintag
