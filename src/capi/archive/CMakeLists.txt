# libfilprove-groth16.a: the Groth16 level, for the Rust crate. Lotus links it with the host's compiler, whose C++ library
# may be older than ours, and with no search path. So it holds its own C++ and CUDA runtimes, fmt and spdlog.

# conda-forge has no static fmt or spdlog, so both are compiled from their headers.
find_package(spdlog REQUIRED)
add_library(filprove_archive_extras OBJECT fmt.cpp ${PROJECT_SOURCE_DIR}/src/base/log.cpp)
target_include_directories(filprove_archive_extras PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(filprove_archive_extras PRIVATE -O1)
target_link_libraries(filprove_archive_extras PRIVATE spdlog::spdlog_header_only)

# The table of settings names circuits, and that is all that is left of filecoin/ once the archive is sealed.
set(layers settings filecoin assignments engine machine cuda cpu groth16 r1cs math base)
list(TRANSFORM layers PREPEND filprove_)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE inputs)
list(PREPEND inputs
  "$<FILTER:$<TARGET_OBJECTS:filprove_capi>,EXCLUDE,/filecoin\\.cpp>" $<TARGET_OBJECTS:filprove_archive_extras>)
if(FILPROVE_CUDA)
  list(APPEND inputs ${CUDA_cudart_static_LIBRARY})
endif()

set(archive ${PROJECT_BINARY_DIR}/libfilprove-groth16.a)
add_custom_command(OUTPUT ${archive}
  COMMAND ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER} NM=${CMAKE_NM} OBJCOPY=${CMAKE_OBJCOPY} AR=${CMAKE_AR}
          ${CMAKE_CURRENT_SOURCE_DIR}/seal ${archive} "${inputs}"
  DEPENDS seal ${layers} $<TARGET_OBJECTS:filprove_capi> $<TARGET_OBJECTS:filprove_archive_extras>
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(filprove_archive DEPENDS ${archive})
