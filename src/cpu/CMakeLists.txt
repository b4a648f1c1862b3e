filprove_layer(cpu PUBLIC filprove_groth16)
