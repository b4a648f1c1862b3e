filprove_tests(cpu filprove_cpu)
