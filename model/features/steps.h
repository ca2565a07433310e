// The steps that a macro can apply to a cell.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/features/template.h"

namespace chaintag {

// Returns part of its input, a constant, or what it wrote to the scratch string, which starts
// empty. Threads may share one.
using TextFunction = std::function<std::string_view(std::string_view text, std::string& scratch)>;

// How an attribute's values come about.
enum class Derivation {
  kCell,     // The column as it stands.
  kText,     // A function of its parent's text.
  kOpening,  // For those below that read a list: WordList::OpeningOf its parent. It has no text.
  kNumber,   // Its parent's text as a number; its own text is empty.
  // These two give many values a position.
  kNgrams,
  kVector,  // Each is a number, and its text is its dimension.
  // These look at the whole sequence, and need only their parent's hashes.
  kShare,
  kList,
  kStarts,
  kInside,
  kEnds,
  kAbsolute,  // Its parent's value at one position, everywhere.
};

struct StepKind {
  enum class Reads { kNothing, kWordList, kLabelCounts };

  std::string_view name;
  // Null unless the step needs nothing but the cell's own text.
  absl::StatusOr<TextFunction> (*compile)(const Step&) = nullptr;
  bool gives_short_text = false;  // However long that before it.
  Derivation derivation = Derivation::kText;
  Reads reads = Reads::kNothing;  // What its argument names.
};

absl::StatusOr<StepKind> KindOf(const Step& step);

// For a step that needs nothing but the cell's own text.
absl::StatusOr<TextFunction> CompileTextStep(const Step& step);

inline bool ReadsList(const Step& step) {
  return KindOf(step).value_or(StepKind()).reads == StepKind::Reads::kWordList;
}

}  // namespace chaintag
