filprove_tests(r1cs filprove_r1cs)
