if(FILPROVE_CUDA)
  add_executable(kernel_bench kernels.cpp)
  target_link_libraries(kernel_bench PRIVATE filprove_cuda CUDA::cudart_static)
endif()
