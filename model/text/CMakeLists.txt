chaintag_library(text
  alignment.cc chunk_rules.cc passages.cc runs.cc span_labels.cc typing.cc worded_text.cc
  PUBLIC chaintag::corpus
  PRIVATE absl::strings)
