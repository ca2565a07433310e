chaintag_library(features
  attribute_values.cc attributes.cc extractor.cc groups.cc hash.cc presets.cc steps.cc template.cc tokenizer.cc
  wapiti_patterns.cc wapiti_regex.cc word_list.cc
  PUBLIC chaintag::core
  PRIVATE PkgConfig::libre2)
