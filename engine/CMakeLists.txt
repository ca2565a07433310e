# The distribution chaintag-engine. A build leaves it in python/, ready to import.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS)
chaintag_configure(_native jobs.cc local_model.cc module.cc results.cc review.cc sequences.cc training.cc
  PRIVATE chaintag::commands)
set(package ${PROJECT_BINARY_DIR}/python/chaintag_engine)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
# Python may hold another copy of any of the libraries.
target_link_options(_native PRIVATE LINKER:--exclude-libs=ALL)
configure_file(chaintag_engine/__init__.py ${package}/__init__.py COPYONLY)

install(TARGETS _native DESTINATION chaintag_engine COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS chaintag DESTINATION chaintag_engine/bin COMPONENT python EXCLUDE_FROM_ALL)
