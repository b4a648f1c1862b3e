add_executable(simulate_seals simulate.cpp)
target_compile_options(simulate_seals PRIVATE -O0)
target_include_directories(simulate_seals PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(simulate_seals PRIVATE filprove_filecoin)
