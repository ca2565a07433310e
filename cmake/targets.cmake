# What every target of the project shares.
add_library(chaintag_settings INTERFACE)
# Debian's Abseil includes <ciso646>, which warns that it is no longer standard.
set(CHAINTAG_QUIET_ABSEIL $<IF:$<CXX_COMPILER_ID:GNU>,-Wno-cpp,-Wno-\#warnings>)
target_compile_options(chaintag_settings INTERFACE -Wall -Wextra -Wshadow ${CHAINTAG_QUIET_ABSEIL}
  # Sources that are compiled together count as headers.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# The programs then run where the system's C++ library is older than the compiler's. The copy is
# hidden from the system's libraries, which keep their own.
target_link_options(chaintag_settings INTERFACE
  "$<$<CXX_COMPILER_ID:GNU>:-static-libstdc++;-Wl,--exclude-libs=libstdc++.a>")
# The kernels keep arrays of vectors, which SVE's sizeless types forbid. SSSE3 only adds build time.
# Highway 1.0's emulated vectors are miscompiled, so the last resort is its scalar target.
target_compile_definitions(chaintag_settings INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)"
  HWY_BROKEN_EMU128=1 CHAINTAG_VERSION="${PROJECT_VERSION}")

# Most of the time goes on the libraries' headers, so sources are compiled several at once. Highway
# includes a source again for each SIMD target, so those under SIMD are compiled alone.
function(chaintag_configure target)
  cmake_parse_arguments(arg "" "" "SIMD;PUBLIC;PRIVATE" ${ARGN})
  target_sources(${target} PRIVATE ${arg_UNPARSED_ARGUMENTS} ${arg_SIMD})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${CHAINTAG_UNITY} UNITY_BUILD_BATCH_SIZE 10)
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE} $<BUILD_INTERFACE:chaintag_settings>)
  if(arg_SIMD)
    set_source_files_properties(${arg_SIMD} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    target_link_libraries(${target} PRIVATE PkgConfig::hwy)
  endif()
endfunction()

# chaintag_library(NAME sources... [SIMD sources...] [PUBLIC libraries...] [PRIVATE libraries...])
# makes chaintag::NAME.
function(chaintag_library name)
  add_library(chaintag_${name} STATIC)
  add_library(chaintag::${name} ALIAS chaintag_${name})
  set_target_properties(chaintag_${name} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  # Nothing replaces a library's functions at run time, so they can still be inlined.
  target_compile_options(chaintag_${name} PRIVATE -fno-semantic-interposition)
  target_include_directories(chaintag_${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/chaintag>)
  target_compile_features(chaintag_${name} PUBLIC cxx_std_23)
  chaintag_configure(chaintag_${name} ${ARGN})
endfunction()

# Takes the same arguments.
function(chaintag_program name)
  add_executable(${name})
  chaintag_configure(${name} ${ARGN})
endfunction()
