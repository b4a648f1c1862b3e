filprove_tests(known_answers filprove_test_cases filprove_cpu filprove_cuda filprove_derive nlohmann_json::nlohmann_json)
set_tests_properties(known_answers PROPERTIES COST 1000)  # It is the longest, so it starts first.
