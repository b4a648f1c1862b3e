find_package(Protobuf CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(prometheus-cpp REQUIRED)

filprove_messages(replay)

filprove_layer(service
  PUBLIC filprove_filecoin
  PRIVATE filprove_cpu filprove_replay_messages nlohmann_json::nlohmann_json prometheus-cpp::core)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS FILPROVE_VERSION="${PROJECT_VERSION}")
