// The word lists that a template names.
#pragma once

#include "model/dataset/dataset_options.h"
#include "model/features/template.h"

namespace chaintag {

// Reads them into `spec`, from beside its template.
absl::Status ReadListFiles(const Template& lines, const Log& log, FeatureSpec& spec);

// The positions at which an entry starts. `before` is the macro up to the step that reads the list.
absl::StatusOr<size_t> CountMatches(const std::string& name, const Macro& before,
                                    const FeatureSpec& spec, Tokenizer tokenizer,
                                    std::span<const Sequence> sample);

// A list in another script, case or layout than the data's would do nothing, without a word.
absl::Status WarnOfUnmatchedLists(const Template& lines, const FeatureSpec& spec,
                                  Tokenizer tokenizer, std::span<const Sequence> sample,
                                  const Log& log);

}  // namespace chaintag
