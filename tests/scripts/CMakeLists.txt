filprove_tests(scripts)
