filprove_tests(storage filprove_storage filprove_test_cases)

# It simulates 100,000 deadlines.
set_source_files_properties(sector_policy_test.cpp PROPERTIES COMPILE_OPTIONS -O2)
