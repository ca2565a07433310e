chaintag_program(chaintag
  eval_command.cc inspect_command.cc main.cc model_commands.cc train_command.cc
  PRIVATE chaintag::console chaintag::interop chaintag::trainer)
