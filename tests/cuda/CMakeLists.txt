# The same tests run twice: on a GPU if there is one, and always on an emulation of one, at smaller sizes.
if(FILPROVE_CUDA)
  filprove_tests(cuda filprove_cuda filprove_cpu filprove_derive CUDA::cudart_static)
  add_library(field_operations OBJECT field_operations.cu)
  target_compile_options(field_operations PRIVATE --expt-relaxed-constexpr)
  target_link_libraries(field_operations PRIVATE filprove_cuda)
  target_link_libraries(cuda_test PRIVATE field_operations)
endif()

if(NOT FILPROVE_SANITIZE)  # The sanitizers cannot follow the emulator from stack to stack.
  add_subdirectory(emulator)
  filprove_tests(cuda_emulated filprove_cuda_emulated filprove_cpu filprove_derive)
endif()
