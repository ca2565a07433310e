chaintag_program(chaintag
  eval_command.cc inspect_command.cc main.cc model_commands.cc
  PRIVATE chaintag::commands)
