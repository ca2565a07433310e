chaintag_library(features
  attribute_context.cc attribute_values.cc attributes.cc extractor.cc feature_meaning.cc groups.cc
  hash.cc label_counts.cc presets.cc steps.cc template.cc token_regex.cc tokenizer.cc wapiti_patterns.cc wapiti_regex.cc
  word_list.cc word_vectors.cc
  SIMD ascii_words.cc key_table.cc
  PUBLIC chaintag::core
  PRIVATE PkgConfig::libre2 PkgConfig::xxhash)
