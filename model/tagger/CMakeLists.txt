chaintag_library(tagger
  answerer.cc answers.cc compiled_model.cc cost.cc example.cc explainer.cc learned_tokenizer.cc
  phrase_finder.cc phrase_marks.cc self_test.cc sentences.cc tagger.cc text_splitter.cc workspace.cc
  PUBLIC chaintag::store chaintag::text)
