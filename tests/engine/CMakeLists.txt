filprove_tests(engine filprove_test_cases filprove_cpu filprove_cuda)

# It runs ten thousand histories.
set_source_files_properties(simulation.cpp PROPERTIES COMPILE_OPTIONS -O1)
