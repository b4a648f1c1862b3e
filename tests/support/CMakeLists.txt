find_package(GTest REQUIRED GLOBAL)

add_library(filprove_test_support STATIC paths.cpp process.cpp)
target_include_directories(filprove_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(filprove_test_support PRIVATE FILPROVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(filprove_test_support PUBLIC filprove_math GTest::gtest)

find_package(nlohmann_json REQUIRED GLOBAL)
find_package(zstd REQUIRED)

add_library(filprove_test_cases STATIC cases.cpp)
target_compile_options(filprove_test_cases PRIVATE -O0)
target_link_libraries(filprove_test_cases
  PUBLIC filprove_filecoin filprove_test_support
  PRIVATE nlohmann_json::nlohmann_json zstd::libzstd_shared)

add_library(slow_reads MODULE slow_reads.cpp)
target_compile_options(slow_reads PRIVATE -U_FORTIFY_SOURCE)
