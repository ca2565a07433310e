#pragma once

#include "model/trainer/tuner.h"

namespace chaintag {

// All that `chaintag train` and `chaintag tune` do, with their files.
struct TrainCommand {
  // How its caller takes part. It says the rest through the options' log.
  struct Watcher {
    std::function<void()> has_read = {};  // Only from then on is `interrupted` asked.
    std::function<void(const TrainProgress&, std::string_view text, bool is_milestone)> progress;
    std::function<bool()> interrupted;
  };
  struct Outcome {
    Model model;
    std::string report;  // JSON.
  };

  TrainOptions options;
  std::optional<TuneOptions> tune;
  std::string model;  // If it is empty, neither a model nor a checkpoint is written.
  std::string report;
  std::string init;
  std::string example;  // Text or JSON, for the model to show.
  bool resume = false;
  double checkpoint_seconds = 60;

  absl::StatusOr<Outcome> Run(const Watcher& watcher) const;
};

}  // namespace chaintag
