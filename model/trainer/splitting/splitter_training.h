// Trains the small CRFs that split raw text, with the same trainer as any other.
#pragma once

#include <span>

#include "model/tagger/text_splitter.h"
#include "model/text/worded_text.h"
#include "model/trainer/train_options.h"

namespace chaintag {

// Of the options, these take only the threads and the memory.
absl::StatusOr<Splitting> LearnTokenizer(std::span<const WordedText> texts,
                                         const TrainOptions& options);

// Each text is a sentence, and they are in order.
absl::StatusOr<std::shared_ptr<const Model>> LearnSentences(std::span<const WordedText> texts,
                                                            TextSplitter& splitter,
                                                            const TrainOptions& options);

}  // namespace chaintag
