// Decides what a new model reads, from the flags and a sample of the data.
#pragma once

#include <span>

#include "model/dataset/training_data.h"

namespace chaintag {

// Completes `input`, whose parts are set. The sample holds no raw text. Unless a tokeniser is
// given, `words` stands for any but `characters` until one is chosen.
absl::Status DescribeInput(std::span<const Sequence> sample, const DatasetOptions& options,
                           const Model* init, InputSpec& input);

// The preset that will be used, if any.
std::optional<Preset> ChoosePreset(std::span<const Sequence> sample, const InputSpec& input,
                                   const DatasetOptions& options, const Model* init);

// Sets the template, from the data's input and preset, with the lists that it names as files.
absl::Status ChooseFeatures(const DatasetOptions& options, const Model* init, TrainingData& data);

// Makes comments of the lines that use the lexicon, for labels that form no spans.
void DropLexicon(Template& lines, FeatureSpec& spec);

// Reads the user's template, if there is one, for ChooseFeatures. Returns how many columns it
// needs.
absl::StatusOr<std::optional<size_t>> ReadTemplate(const DatasetOptions& options,
                                                   FeatureSpec& spec);

}  // namespace chaintag
