find_package(gRPC CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)

filprove_tests(server filprove_server gRPC::grpc++ nlohmann_json::nlohmann_json)
target_compile_definitions(server_test PRIVATE FILPROVE_PROGRAM="$<TARGET_FILE:filprove>"
  RIGGED_PROGRAM="$<TARGET_FILE:rigged>")
add_dependencies(server_test filprove rigged)

# It simulates 100,000 deadlines.
set_source_files_properties(lotus_simulation_test.cpp PROPERTIES COMPILE_OPTIONS -O2)
