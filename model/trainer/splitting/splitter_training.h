// Trains the small CRFs that split raw text, with the same trainer as any other.
#pragma once

#include <span>

#include "model/dataset/dataset_options.h"
#include "model/tagger/text_splitter.h"
#include "model/text/worded_text.h"

namespace chaintag {

// Of the options, these take only the threads and the memory.
absl::StatusOr<Splitting> LearnTokenizer(std::span<const WordedText> texts,
                                         const DatasetOptions& options);

// Each text is a sentence, and they are in order.
absl::StatusOr<std::shared_ptr<const Model>> LearnSentences(std::span<const WordedText> texts,
                                                            TextSplitter& splitter,
                                                            const DatasetOptions& options);

}  // namespace chaintag
