find_package(GTest REQUIRED GLOBAL)
find_package(rapidcheck REQUIRED GLOBAL)

add_library(filprove_test_support STATIC paths.cpp)
target_include_directories(filprove_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(filprove_test_support PRIVATE FILPROVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(filprove_test_support PUBLIC filprove_math GTest::gtest)
