chaintag_library(eval
  evaluation.cc in_context.cc near_copies.cc paired_test.cc text_evaluation.cc
  PUBLIC chaintag::tagger)
