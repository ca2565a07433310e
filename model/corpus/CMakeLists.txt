chaintag_library(corpus
  byte_source.cc character_spans.cc column_syntax.cc conllu_fields.cc conllu_writer.cc
  crfsuite_syntax.cc data_file.cc json_reader.cc json_writer.cc
  line_syntax.cc lookalikes.cc row_syntax.cc tag_file.cc text_reader.cc treebank_syntax.cc
  SIMD line_split.cc
  PUBLIC chaintag::features
  PRIVATE absl::strings nlohmann_json::nlohmann_json PkgConfig::zstd simdjson::simdjson ZLIB::ZLIB)
