add_executable(soak soak.cpp)
target_compile_options(soak PRIVATE -O0)
target_link_libraries(soak PRIVATE filprove_server filprove_test_support)
add_dependencies(soak filprove rigged)
