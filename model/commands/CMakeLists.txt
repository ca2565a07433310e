chaintag_library(commands
  audit_command.cc eval_command.cc judgement.cc model_flags.cc outputs.cc report_page.cc report_text.cc
  suggest_command.cc train_command.cc
  PUBLIC chaintag::console chaintag::interop chaintag::trainer)
