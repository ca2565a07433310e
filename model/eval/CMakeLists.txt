chaintag_library(eval
  evaluation.cc text_evaluation.cc
  PUBLIC chaintag::tagger)
