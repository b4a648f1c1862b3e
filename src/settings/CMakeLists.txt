find_package(tomlplusplus REQUIRED)

filprove_layer(settings PUBLIC filprove_filecoin PRIVATE tomlplusplus::tomlplusplus)
