find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)

filprove_tests(cli filprove_cli filprove_cuda nlohmann_json::nlohmann_json OpenSSL::Crypto util)
add_dependencies(cli_test filprove)
