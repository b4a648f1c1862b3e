add_executable(rigged rigged.cpp)
target_compile_options(rigged PRIVATE -O0)
target_link_libraries(rigged PRIVATE filprove_cli filprove_cpu filprove_test_support)
