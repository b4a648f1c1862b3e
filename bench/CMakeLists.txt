add_executable(host_bench host.cpp)
target_link_libraries(host_bench PRIVATE filprove_filecoin)

add_executable(sector_bench sectors.cpp)
target_include_directories(sector_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(sector_bench PRIVATE -O1)
target_link_libraries(sector_bench PRIVATE filprove_storage)
add_dependencies(sector_bench slow_reads)

if(FILPROVE_CUDA)
  add_executable(kernel_bench kernels.cpp arithmetic.cu)
  target_compile_options(kernel_bench PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>")
  target_link_libraries(kernel_bench PRIVATE filprove_cuda CUDA::cudart_static)
endif()
