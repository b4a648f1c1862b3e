file(STRINGS ${PROJECT_SOURCE_DIR}/include/filprove/filprove.h abi REGEX "^#define FILPROVE_ABI_VERSION ")
string(REGEX MATCH "[0-9]+$" abi "${abi}")

add_library(filprove_capi OBJECT boundary.cpp filecoin.cpp groth16.cpp settings.cpp)
target_include_directories(filprove_capi PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(filprove_capi PRIVATE FILPROVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(filprove_capi PUBLIC filprove_assignments filprove_settings)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(filprove_shared SHARED)
target_link_libraries(filprove_shared PRIVATE filprove_capi)
target_link_options(filprove_shared PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
set_target_properties(filprove_shared PROPERTIES
  OUTPUT_NAME filprove
  EXPORT_NAME filprove
  SOVERSION ${abi}
  VERSION ${abi}.${PROJECT_VERSION}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${exports})

add_subdirectory(archive)

add_custom_target(filprove_library ALL DEPENDS filprove_shared filprove_archive)
