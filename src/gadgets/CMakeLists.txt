filprove_layer(gadgets PUBLIC filprove_r1cs)
