find_package(Protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(tomlplusplus REQUIRED)

# The messages of proving.proto, as <proving.pb.h>.
add_library(filprove_messages STATIC proving.proto)
protobuf_generate(TARGET filprove_messages)
target_include_directories(filprove_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(filprove_messages PUBLIC protobuf::libprotobuf)
target_compile_options(filprove_messages PRIVATE -O1 -w)

filprove_layer(server
  PUBLIC filprove_engine filprove_messages
  PRIVATE gRPC::grpc++ gRPC::grpc++_reflection nlohmann_json::nlohmann_json prometheus-cpp::core
          tomlplusplus::tomlplusplus)
