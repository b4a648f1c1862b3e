find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_package(Taskflow REQUIRED)
find_package(Threads REQUIRED)

filprove_layer(base PUBLIC fmt::fmt Threads::Threads PRIVATE OpenSSL::Crypto spdlog::spdlog Taskflow::Taskflow)
