chaintag_library(dataset
  data_builder.cc digest.cc example_filler.cc example_keys.cc examples.cc feature_choice.cc folds.cc
  label_tally.cc learned_lists.cc lexicon.cc list_files.cc memory_guard.cc outside_knowledge.cc
  scheme_choice.cc span_tally.cc training_data.cc vector_file.cc vector_reducer.cc
  exchange_clustering.cc word_classes.cc
  PUBLIC chaintag::eval
  PRIVATE absl::strings Eigen3::Eigen PkgConfig::xxhash)
