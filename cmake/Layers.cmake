if(FILPROVE_SANITIZE)
  find_package(fmt REQUIRED)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(filprove_common_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(filprove_common_headers PRIVATE fmt::fmt)
  target_precompile_headers(filprove_common_headers PRIVATE ${CMAKE_CURRENT_LIST_DIR}/common_headers.hpp)
endif()

# filprove_layer(NAME [PUBLIC libs...] [PRIVATE libs...])
# Makes the static library filprove_NAME from every .cpp file below the current folder but main.cpp.
function(filprove_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(filprove_${name} STATIC ${sources})
  target_include_directories(filprove_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(filprove_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(FILPROVE_SANITIZE AND NOT name MATCHES "server|cli")  # Those have files with other flags.
    target_precompile_headers(filprove_${name} REUSE_FROM filprove_common_headers)
  endif()
endfunction()

# filprove_tests(NAME libs...)
# Makes the GoogleTest program tests/NAME_test from every .cpp file in the current folder. The code under test is
# optimised; the tests are not, because they would take longer to compile than to run.
function(filprove_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE filprove_test_support GTest::gtest_main ${ARGN})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_output=json:${PROJECT_BINARY_DIR}/tests/reports/${name}.json)
endfunction()

# filprove_messages(NAME)
# Makes the static library filprove_NAME_messages from NAME.proto. Its header is <NAME.pb.h>.
function(filprove_messages name)
  set(target filprove_${name}_messages)
  add_library(${target} STATIC ${name}.proto)
  protobuf_generate(TARGET ${target})
  target_include_directories(${target} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
  target_compile_options(${target} PRIVATE -O1 -w)
endfunction()
