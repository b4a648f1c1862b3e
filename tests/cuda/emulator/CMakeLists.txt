# src/cuda as plain C++, against this folder's stand-ins for CUDA's headers.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cuda/*.cpp)
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cuda/kernels/*.cu)
list(FILTER sources EXCLUDE REGEX "/absent\\.cpp$")
list(APPEND kernels ../field_operations.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX SKIP_UNITY_BUILD_INCLUSION ON)

add_library(filprove_cuda_emulated STATIC ${sources} ${kernels} threads.cpp)
filprove_unite(filprove_cuda_emulated)
target_include_directories(filprove_cuda_emulated BEFORE PUBLIC .)
target_compile_definitions(filprove_cuda_emulated PUBLIC FILPROVE_EMULATED FILPROVE_CHECKED
                                                  PRIVATE FILPROVE_CUDA_ARCHITECTURES=90)
target_compile_options(filprove_cuda_emulated PRIVATE -Wno-unknown-pragmas)
target_link_libraries(filprove_cuda_emulated PUBLIC filprove_groth16 PRIVATE filprove_cpu)
