filprove_messages(proving)

# The service's classes, as <proving.grpc.pb.h>. They run once a call, so they are not worth optimising.
protobuf_generate(TARGET filprove_proving_messages LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/proving.grpc.pb.cc PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(filprove_proving_messages PRIVATE gRPC::grpc++)
