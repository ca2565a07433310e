chaintag_library(console
  console.cc flags.cc output_guards.cc tag_files.cc
  PUBLIC chaintag::corpus CLI11::CLI11 spdlog::spdlog)
