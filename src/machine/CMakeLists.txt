filprove_layer(machine PUBLIC filprove_cuda PRIVATE filprove_cpu)
