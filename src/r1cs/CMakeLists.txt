filprove_layer(r1cs PUBLIC filprove_math)
