// What the rows of a file with no header show of its columns.
#pragma once

#include <absl/functional/function_ref.h>

#include "model/corpus/row_syntax.h"

namespace chaintag {

using Rows = std::span<const SampleRow>;

// Whether the first column counts the rows, in each sequence or through the file.
bool AreNumbered(Rows rows);
// The `3-4` of a multiword token, or the `3.1` of an empty node.
bool IsBetweenNumbers(std::string_view cell);

// Whether every row that has the column has this in it.
bool HoldsOnly(Rows rows, size_t column, std::string_view cell);
// Whether the cells that `pick` takes from the rows are the labels of typed spans, such as B-PER.
bool HoldSpanLabels(Rows rows, absl::FunctionRef<std::string_view(Cells)> pick);
// Whether a column could hold a model's labels, or a stand-in for them.
bool CouldBeLabels(Rows rows, size_t column, const LabelSet& labels);
// Whether a column keeps its value through each sequence, as the name of a document would.
bool NamesSequences(Rows rows, size_t column);
// Runs of tabs line columns up, unless every row has as many tabs: then they are a table's empty
// cells, and this is the first row that has them elsewhere.
const SampleRow* FindShiftedRow(Rows rows);

}  // namespace chaintag
