filprove_tests(base)
