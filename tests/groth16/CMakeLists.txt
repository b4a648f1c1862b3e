filprove_tests(groth16 filprove_cpu)
