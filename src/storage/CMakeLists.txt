find_package(absl REQUIRED)
find_package(simdjson REQUIRED)

filprove_layer(storage PUBLIC filprove_filecoin PRIVATE absl::cleanup absl::strings simdjson::simdjson)
