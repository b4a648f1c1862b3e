# Without another sanitizer, these tests run under AddressSanitizer, with their own, instrumented copy of all code that
# reads a caller's memory or owns a handle. The layers below are the ordinary objects, whose leaks it sees all the same.
if(FILPROVE_SANITIZE)
  filprove_tests(capi filprove_capi filprove_test_cases filprove_cpu)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/capi/*.cpp ${PROJECT_SOURCE_DIR}/src/assignments/*.cpp)
add_library(filprove_capi_asan OBJECT ${sources})
filprove_unite(filprove_capi_asan)
target_include_directories(filprove_capi_asan PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(filprove_capi_asan PRIVATE FILPROVE_VERSION="${PROJECT_VERSION}")
target_compile_options(filprove_capi_asan PUBLIC -fsanitize=address -g1 PRIVATE -O0)
target_link_options(filprove_capi_asan PUBLIC -fsanitize=address)
target_link_libraries(filprove_capi_asan PUBLIC filprove_settings)
set_target_properties(filprove_capi_asan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # or clang-tidy reads each file twice

filprove_tests(capi filprove_capi_asan filprove_test_cases filprove_cpu)
