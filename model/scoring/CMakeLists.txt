chaintag_library(scoring
  batch_hits.cc batch_scorer.cc row_index.cc scorer.cc weight_layout.cc weights.cc word_cache.cc
  word_table.cc
  SIMD row_search.cc rows.cc
  PUBLIC chaintag::features chaintag::lattice)
