chaintag_library(tagger
  answers.cc compiled_model.cc explainer.cc self_test.cc tagger.cc workspace.cc
  PUBLIC chaintag::corpus chaintag::store)
