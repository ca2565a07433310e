#pragma once

#include "model/dataset/dataset_options.h"
#include "model/tagger/text_splitter.h"

namespace chaintag {

// A list of the words of the unlabelled files, in lower case. A word's value is one digit for how
// often it has a capital inside a sentence, and three for its class.
absl::StatusOr<std::string> LearnWordClasses(const DatasetOptions& options,
                                             const CompiledSplitting& splitting);

}  // namespace chaintag
