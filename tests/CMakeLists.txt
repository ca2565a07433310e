# The library's tests. Those of the programs are in Python, and tests/run.sh runs both.
find_package(GTest REQUIRED)

chaintag_program(chaintag-tests
  core/core_test.cc corpus/line_split_test.cc features/features_test.cc features/tokenizer_test.cc
  lattice/lattice_test.cc scoring/random_templates_test.cc scoring/word_cache_test.cc
  store/model_file_test.cc tagger/tagger_test.cc text/text_test.cc optimize/optimize_test.cc dataset/folds_test.cc trainer/train_test.cc
  trainer/objective_test.cc
  PRIVATE chaintag::interop chaintag::trainer GTest::gmock_main PkgConfig::hwy PkgConfig::xxhash)
target_compile_options(chaintag-tests PRIVATE -O1 -Wno-missing-field-initializers)
add_test(NAME library COMMAND chaintag-tests)

if(CHAINTAG_SERVER)
  target_sources(chaintag-tests PRIVATE proto/wire_test.cc server/registry_test.cc)
  target_link_libraries(chaintag-tests PRIVATE chaintag::serving)
  add_subdirectory(fuzz)
endif()
