chaintag_library(optimize
  lbfgs.cc minimize.cc newton.cc working_set.cc
  SIMD vector_math.cc
  PUBLIC chaintag::core)
# Lets the compiler vectorise loops that choose between two floats.
target_compile_options(chaintag_optimize PRIVATE -fno-trapping-math)
