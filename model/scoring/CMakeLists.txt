chaintag_library(scoring
  hit_plan.cc row_index.cc scorer.cc sequence_scorer.cc weights.cc
  SIMD row_search.cc rows.cc
  PUBLIC chaintag::features chaintag::lattice)
