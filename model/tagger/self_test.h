// Samples kept in a model, which show at load that this program reads it as its maker did.
#pragma once

#include <span>

#include "model/core/sequence.h"
#include "model/store/model.h"
#include "model/tagger/compiled_model.h"

namespace chaintag {

// Checks a finished model and records its answers to `samples`, which hold no raw text, and to some
// raw text if it takes that.
absl::Status AddSelfTest(std::span<const Sequence> samples, Model& model);

absl::Status RunSelfTest(const std::shared_ptr<const CompiledModel>& model);

}  // namespace chaintag
