chaintag_library(corpus
  brat_syntax.cc byte_source.cc character_spans.cc column_layout.cc column_roles.cc
  column_survey.cc column_syntax.cc conllu_fields.cc
  conllu_writer.cc crfsuite_syntax.cc csv_layout.cc csv_rows.cc csv_syntax.cc data_file.cc
  dictionary_file.cc fields.cc
  format_choice.cc json_exports.cc json_mending.cc json_options.cc json_reader.cc json_splitter.cc json_syntax.cc
  json_writer.cc labelled_writer.cc line_syntax.cc lookalikes.cc record.cc
  row_syntax.cc tag_file.cc
  text_reader.cc treebank_syntax.cc xml_syntax.cc
  SIMD line_split.cc
  PUBLIC chaintag::features
  PRIVATE absl::strings csv::csv EXPAT::EXPAT nlohmann_json::nlohmann_json PkgConfig::libre2
    PkgConfig::zstd simdjson::simdjson ZLIB::ZLIB)
