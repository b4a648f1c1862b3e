add_executable(host_bench host.cpp)
target_link_libraries(host_bench PRIVATE filprove_filecoin)

if(FILPROVE_CUDA)
  add_executable(kernel_bench kernels.cpp arithmetic.cu)
  target_compile_options(kernel_bench PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>")
  target_link_libraries(kernel_bench PRIVATE filprove_cuda CUDA::cudart_static)
endif()
