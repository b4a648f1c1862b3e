add_library(filprove_cuda STATIC absent.cpp)
target_link_libraries(filprove_cuda PUBLIC filprove_groth16)
