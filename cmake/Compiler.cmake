# Language levels, warnings and code generation for every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # The scan breaks clang-tidy and ccache.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# blst needs ADX, so Broadwell is the floor anyway. It also brings pext and simdjson's AVX2 kernel.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-march=broadwell;-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")

if(FILPROVE_WERROR)
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()

if(FILPROVE_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${FILPROVE_SANITIZE};-g1>")
  add_link_options(-fsanitize=${FILPROVE_SANITIZE})
endif()

if(FILPROVE_CUDA)
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_STANDARD_REQUIRED ON)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()
