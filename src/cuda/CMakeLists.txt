if(NOT FILPROVE_CUDA)
  add_library(filprove_cuda STATIC absent.cpp kernel_choice.cpp)
  target_link_libraries(filprove_cuda PUBLIC filprove_groth16)
  return()
endif()

# Kernels, with their launches, are the .cu files. All that drives them is plain C++.
file(GLOB sources CONFIGURE_DEPENDS *.cpp kernels/*.cu)
list(FILTER sources EXCLUDE REGEX "/absent\\.cpp$")
add_library(filprove_cuda STATIC ${sources})
target_link_libraries(filprove_cuda PUBLIC filprove_groth16 PRIVATE filprove_cpu CUDA::cudart_static)
target_compile_options(filprove_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>")

# The numbers behind a setting such as "native" or "80-real;90".
set(architectures ${CMAKE_CUDA_ARCHITECTURES})
if(architectures MATCHES "^(native|all|all-major)$")
  string(MAKE_C_IDENTIFIER ${architectures} choice)
  string(TOUPPER ${choice} choice)
  set(architectures ${CMAKE_CUDA_ARCHITECTURES_${choice}})
endif()
string(REGEX MATCHALL "[0-9]+" architectures "${architectures}")
list(JOIN architectures "," architectures)
set_source_files_properties(devices.cpp PROPERTIES COMPILE_DEFINITIONS FILPROVE_CUDA_ARCHITECTURES=${architectures})
