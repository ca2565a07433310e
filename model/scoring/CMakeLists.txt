chaintag_library(scoring
  hit_plan.cc row_index.cc scorer.cc sequence_scorer.cc weights.cc word_cache.cc
  SIMD row_search.cc rows.cc
  PUBLIC chaintag::features chaintag::lattice)
