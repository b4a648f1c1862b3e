filprove_layer(derive PUBLIC filprove_groth16 PRIVATE filprove_cpu)
