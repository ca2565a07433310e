chaintag_library(dataset
  data_builder.cc digest.cc example_filler.cc example_keys.cc examples.cc feature_choice.cc folds.cc
  label_tally.cc learned_lists.cc lexicon.cc list_files.cc memory_guard.cc scheme_choice.cc span_tally.cc training_data.cc
  PUBLIC chaintag::eval
  PRIVATE absl::strings PkgConfig::xxhash)
