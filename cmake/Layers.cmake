# filprove_unite(TARGET)
# Headers take most of a file's compile time, so one unit for all files is several times quicker. Names that are private
# to a file must therefore differ throughout the target. A file with flags of its own stays apart.
function(filprove_unite target)
  if(FILPROVE_UNITY)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    # fmt's formatter for std::string must come before any file's use of it.
    target_compile_options(${target} PRIVATE "SHELL:-include fmt/format.h")
    # GCC takes every included file for a header, in which a class should not hold a private type.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  endif()
endfunction()

# filprove_layer(NAME [PUBLIC libs...] [PRIVATE libs...])
# Makes the static library filprove_NAME from every .cpp file below the current folder but main.cpp.
function(filprove_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(filprove_${name} STATIC ${sources})
  target_include_directories(filprove_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(filprove_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  filprove_unite(filprove_${name})
  # So that libfilprove-groth16.a can leave out the functions that it never calls, and with them OpenSSL.
  target_compile_options(filprove_${name} PRIVATE -ffunction-sections -fdata-sections)
endfunction()

# filprove_tests(NAME libs...)
# Makes the GoogleTest program tests/NAME_test from every .cpp file in the current folder. The code under test is
# optimised; the tests are not, because they would take longer to compile than to run.
function(filprove_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  filprove_unite(${name}_test)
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
