// The word lists that a template names.
#pragma once

#include "model/dataset/dataset_options.h"
#include "model/features/template.h"

namespace chaintag {

// Reads them into `spec`, from beside its template.
absl::Status ReadListFiles(const Template& lines, const Log& log, FeatureSpec& spec);

// A list in another script, case or layout than the data's would do nothing, without a word.
absl::Status WarnOfUnmatchedLists(const Template& lines, const FeatureSpec& spec,
                                  Tokenizer tokenizer, std::span<const Sequence> sample,
                                  const Log& log);

}  // namespace chaintag
