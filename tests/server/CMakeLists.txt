find_package(gRPC CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)

filprove_tests(server filprove_server gRPC::grpc++ nlohmann_json::nlohmann_json)
target_compile_definitions(server_test PRIVATE FILPROVE_PROGRAM="$<TARGET_FILE:filprove>"
  RIGGED_PROGRAM="$<TARGET_FILE:rigged>" SLOW_READS_LIBRARY="$<TARGET_FILE:slow_reads>")
add_dependencies(server_test filprove rigged slow_reads)

if(FILPROVE_SANITIZE MATCHES "thread")
  add_library(sanitized_libraries OBJECT sanitizer/libraries.cpp)
  target_link_libraries(sanitized_libraries PRIVATE absl::synchronization)
  target_link_libraries(filprove_server INTERFACE $<TARGET_OBJECTS:sanitized_libraries> ${CMAKE_DL_LIBS})
endif()
