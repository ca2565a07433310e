chaintag_library(lattice
  lattice.cc log_space_pass.cc nbest.cc posterior.cc sparse_factors.cc
  SIMD curvature.cc lane_pass.cc matrix.cc scaled_pass.cc viterbi.cc
  PUBLIC chaintag::core)
