# One libFuzzer program for each file here but harness.cpp. They need clang: see the preset "fuzz".
add_library(filprove_fuzz_harness OBJECT harness.cpp)
target_link_libraries(filprove_fuzz_harness PUBLIC filprove_filecoin filprove_groth16 filprove_storage)
target_include_directories(filprove_fuzz_harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_options(filprove_fuzz_harness PUBLIC -fsanitize=fuzzer)

add_custom_target(fuzzers)
foreach(name aggregate bincode c1 forms key_file post_task sector_files words)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE filprove_fuzz_harness)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(fuzzers fuzz_${name})
endforeach()
