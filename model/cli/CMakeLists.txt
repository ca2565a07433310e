chaintag_program(chaintag
  convert_command.cc inspect_command.cc main.cc model_commands.cc review_commands.cc
  PRIVATE chaintag::commands)
