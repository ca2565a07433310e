chaintag_library(trainer
  batch_pass.cc checkpoint.cc data_builder.cc digest.cc evaluation.cc example_updater.cc examples.cc
  feature_choice.cc feature_counts.cc folds.cc held_out.cc label_tally.cc lbfgs.cc learned_lists.cc
  lexicon.cc memory_guard.cc newton.cc objective.cc online.cc optimizer.cc problem.cc
  scheme_choice.cc sgd.cc text_evaluation.cc trainer.cc training_data.cc tuner.cc weight_choice.cc
  splitting/made_up_texts.cc splitting/rule_learning.cc splitting/span_tally.cc
  splitting/span_tokenizer.cc splitting/span_words.cc
  splitting/splitter_training.cc splitting/tokenizer_choice.cc
  SIMD vector_math.cc
  PUBLIC chaintag::tagger
  PRIVATE absl::strings PkgConfig::xxhash spdlog::spdlog)
# Lets the compiler vectorise loops that choose between two floats.
target_compile_options(chaintag_trainer PRIVATE -fno-trapping-math)
