#pragma once

#include "model/store/info_json.h"
#include "model/trainer/train.h"

namespace chaintag {

// All that `chaintag audit` does.
struct AuditCommand {
  TrainOptions options;
  size_t folds = 10;
  size_t most = SIZE_MAX;

  // A list of suspects, the likeliest first.
  absl::StatusOr<Json> Run(const TrainHooks& hooks) const;
};

// One of them, on a line.
std::string SuspectText(const Json& suspect);

}  // namespace chaintag
