chaintag_library(commands
  model_flags.cc outputs.cc train_command.cc
  PUBLIC chaintag::console chaintag::interop chaintag::trainer)
