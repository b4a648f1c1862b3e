filprove_layer(groth16 PUBLIC filprove_r1cs)
