# Only its headers are used, and conda-forge's come with no package file.
find_path(BOOST_INCLUDE_DIR boost/beast.hpp REQUIRED)
add_library(Boost::headers INTERFACE IMPORTED)
target_include_directories(Boost::headers INTERFACE ${BOOST_INCLUDE_DIR})
find_package(OpenSSL 3 REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)

# The playground's files become string literals.
file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/playground playground/*)
set(page_cases "")
foreach(page ${pages})
  file(READ playground/${page} content)
  string(APPEND page_cases "  if (name == \"${page}\") return R\"page(${content})page\";\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS playground/${page})
endforeach()
configure_file(playground.cc.in playground.cc @ONLY)

chaintag_library(serving
  admission/budget.cc admission/dispatcher.cc admission/job_size.cc admission/reservation.cc
  admission/thread_pool.cc admission/waiting_room.cc jobs/infer_jobs.cc jobs/tag_jobs.cc jobs/tensor.cc
  models/file_copy.cc models/registry.cc models/served_model.cc observability/log.cc
  observability/metrics.cc services.cc transports/access.cc transports/credentials.cc
  transports/lingerer.cc transports/listener.cc transports/sockets.cc
  PUBLIC chaintag::proto chaintag::tagger OpenSSL::SSL prometheus-cpp::core
  PRIVATE simdjson::simdjson spdlog::spdlog)

# It needs the kernel's tcp_info, which clashes with the C library's.
set_source_files_properties(transports/sockets.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

chaintag_program(chaintag-server
  admission/housekeeper.cc transports/grpc_calls.cc transports/grpc_internals.cc
  transports/grpc_transport.cc transports/http_routes.cc transports/http_transport.cc
  main.cc server.cc ${CMAKE_CURRENT_BINARY_DIR}/playground.cc
  PRIVATE Boost::headers chaintag::console chaintag::serving gRPC::grpc++_reflection PkgConfig::libre2)
# These take long enough by themselves.
set_source_files_properties(transports/http_transport.cc main.cc ${CMAKE_CURRENT_BINARY_DIR}/playground.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
