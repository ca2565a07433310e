chaintag_library(interop
  crfpp_import.cc crfsuite_export.cc crfsuite_import.cc foreign_model.cc import.cc json_export.cc
  json_import.cc wapiti_import.cc
  PUBLIC chaintag::tagger
  PRIVATE absl::strings PkgConfig::libre2 simdjson::simdjson)
