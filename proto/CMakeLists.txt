find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

set(generated)
foreach(name chaintag/v1/tagger grpc/health/v1/health inference/inference)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=.
      --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${name}.proto
    DEPENDS ${name}.proto)
  list(APPEND generated ${stem}.pb.cc ${stem}.grpc.pb.cc)
endforeach()

add_library(chaintag_messages STATIC ${generated})
target_include_directories(chaintag_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(chaintag_messages PRIVATE ${CHAINTAG_QUIET_ABSEIL})
target_link_libraries(chaintag_messages PUBLIC gRPC::grpc++ protobuf::libprotobuf)

chaintag_library(proto
  convert.cc wire_reader.cc wire_results.cc wire_writer.cc
  PUBLIC chaintag::core chaintag_messages
  PRIVATE absl::synchronization)
target_include_directories(chaintag_proto SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
