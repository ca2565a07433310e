find_package(Boost 1.81 REQUIRED)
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
  access.cc budget.cc credentials.cc dispatcher.cc file_copy.cc infer_jobs.cc job_size.cc lingerer.cc
  listener.cc log.cc metrics.cc registry.cc reservation.cc served_model.cc services.cc sockets.cc
  tag_jobs.cc tensor.cc thread_pool.cc waiting_room.cc
  PUBLIC chaintag::proto chaintag::tagger OpenSSL::SSL prometheus-cpp::core
  PRIVATE simdjson::simdjson spdlog::spdlog)

# It needs the kernel's tcp_info, which clashes with the C library's.
set_source_files_properties(sockets.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

chaintag_program(chaintag-server
  grpc_calls.cc grpc_internals.cc grpc_transport.cc housekeeper.cc http_routes.cc http_transport.cc
  main.cc server.cc ${CMAKE_CURRENT_BINARY_DIR}/playground.cc
  PRIVATE Boost::headers chaintag::cli chaintag::serving gRPC::grpc++_reflection PkgConfig::libre2)
# These take long enough by themselves.
set_source_files_properties(http_transport.cc main.cc ${CMAKE_CURRENT_BINARY_DIR}/playground.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
