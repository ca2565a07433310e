// Decides what a new model reads, from the flags and a sample of the data.
#pragma once

#include <span>

#include "model/store/model.h"
#include "model/trainer/train_options.h"

namespace chaintag {

// Completes `input`, whose parts are set. The sample holds no raw text. Unless a tokeniser is
// given, `words` stands for any but `characters` until one is chosen.
absl::Status DescribeInput(std::span<const Sequence> sample, const TrainOptions& options,
                           const Model* init, InputSpec& input);

// The preset that will be used, if any.
std::optional<Preset> ChoosePreset(std::span<const Sequence> sample, const InputSpec& input,
                                   const TrainOptions& options, const Model* init);

// The template, with the lists that it names as files. Logs its warnings.
absl::StatusOr<FeatureSpec> ChooseFeatures(const TrainOptions& options, const Model* init,
                                           const InputSpec& input, std::optional<Preset> preset);

// Makes comments of the lines that use the lexicon, for labels that form no spans.
void DropLexicon(const Template& lines, FeatureSpec& spec);

}  // namespace chaintag
