chaintag_library(trainer
  algorithms.cc audit.cc batch_pass.cc checkpoint.cc data_reader.cc example_updater.cc feature_counts.cc
  held_out.cc objective.cc occurrence_index.cc online.cc problem.cc sgd.cc trainer.cc tuner.cc
  weight_choice.cc word_rows.cc
  splitting/made_up_texts.cc splitting/rule_learning.cc splitting/span_tokenizer.cc
  splitting/span_words.cc splitting/splitter_training.cc splitting/tokenizer_choice.cc
  PUBLIC chaintag::dataset chaintag::optimize
  PRIVATE absl::strings)
target_compile_options(chaintag_trainer PRIVATE -fno-trapping-math)
