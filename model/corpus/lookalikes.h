// Files that would parse as columns, but were meant as something else.
#pragma once

#include "model/corpus/column_survey.h"

namespace chaintag {

// Each takes a file's first rows, and fails with what they look like and the flag that says so.

// The formats that do not say what they are: CSV with no header, word/TAG, and CRFsuite's.
absl::Status CheckNotOtherFormat(Rows rows);
// Labels in another column than the last.
absl::Status CheckLabelsComeLast(Rows rows, bool at_spaces);

}  // namespace chaintag
