// What phrases mean for a model's labels.
#pragma once

#include "model/store/model.h"
#include "model/tagger/phrase_finder.h"

namespace chaintag {

// Fails if the model has no such type, or cannot use phrases at all.
absl::Status CheckPhrases(const Phrases& phrases, const ModelInfo& model);

// Replaces the model's phrases with those of a file.
absl::Status StorePhrases(const std::string& path, Model& model);

// Rules out the labels that would break a forced phrase, and adds the weights of the others. The
// phrases have been checked.
absl::Status MarkPhrases(std::span<const PhraseMatch> matches, const ModelInfo& model,
                         size_t length, size_t stride, float* states);

}  // namespace chaintag
