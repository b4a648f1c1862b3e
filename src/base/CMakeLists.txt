find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_package(Taskflow REQUIRED)
find_package(Threads REQUIRED)

filprove_layer(base PUBLIC fmt::fmt Threads::Threads PRIVATE OpenSSL::Crypto spdlog::spdlog Taskflow::Taskflow)

# libfilprove-groth16.a has a build of this file of its own.
set_source_files_properties(log.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# GCC warns that ThreadSanitizer ignores Taskflow's fences. Tasks are handed over by release and acquire, which it sees.
if(FILPROVE_SANITIZE MATCHES "thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(thread_pool.cpp PROPERTIES COMPILE_OPTIONS -Wno-tsan)
endif()
