// Trains in its own process: embed-training DATA MODEL
#include "model/trainer/train.h"

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  chaintag::TrainOptions options;
  options.data = {argv[1]};
  chaintag::TrainHooks hooks;
  hooks.progress = [](const chaintag::TrainProgress& progress) {
    std::cout << progress.iteration << '\t' << progress.objective << '\n';
  };
  const auto model = chaintag::TrainModel(options, hooks);
  const absl::Status status = model.ok() ? (*model)->Save(argv[2]) : model.status();
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
