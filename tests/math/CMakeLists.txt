filprove_tests(math)
