#pragma once

#include <optional>
#include <string>

#include "model/core/model_info.h"
#include "model/dataset/examples.h"

namespace chaintag {

// Sets the labels and scheme of `info` from the examples so far, and logs what was decided. Under a
// scheme that is `requested`, a label or a step that breaks it is an error. Otherwise that of
// an `earlier` model, which may be null, is kept if the labels still fit it.
absl::Status ChooseScheme(const Examples& examples, std::optional<Scheme> requested,
                          const ModelInfo* earlier, const Log& log, ModelInfo& info);

// The first position that no well-formed labelling with the example's labels can reach, or its
// length if only its end is impossible. A label past those of `labels` counts as unknown.
std::optional<size_t> FirstBreak(const Examples& examples, const Example& example,
                                 const LabelSet& labels);

}  // namespace chaintag
