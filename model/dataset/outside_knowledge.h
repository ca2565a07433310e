// Dictionaries, word vectors and unlabelled text, and the features that read them.
#pragma once

#include "model/dataset/training_data.h"
#include "model/tagger/text_splitter.h"

namespace chaintag {

// Adds what the options name to the data's features, which have been chosen. `splitting` is the
// model's, or null if it takes no raw text.
absl::Status AddOutsideKnowledge(const DatasetOptions& options, std::span<const Sequence> sequences,
                                 const CompiledSplitting* splitting, TrainingData& data);

}  // namespace chaintag
