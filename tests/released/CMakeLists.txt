# The example as its users built it, against the header beside it, and linked with today's library.
add_executable(released_example window_post.c)
target_include_directories(released_example PRIVATE include)
target_link_libraries(released_example PRIVATE filprove_shared)

filprove_tests(released filprove_server filprove_derive filprove_cpu nlohmann_json::nlohmann_json)
target_compile_definitions(released_test PRIVATE
  FILPROVE_PROGRAM="$<TARGET_FILE:filprove>" FILPROVE_EXAMPLE="$<TARGET_FILE:released_example>")
add_dependencies(released_test filprove released_example)
