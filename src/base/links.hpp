// Symbolic links that lead nowhere, as they do while the disk that holds their target is not mounted.
#pragma once

#include <filesystem>
#include <string>

namespace filprove {

bool is_dangling_link(const std::filesystem::path& path);

// "PATH does not exist", or the dangling link that it is or lies under, and where that points.
std::string why_absent(const std::filesystem::path& path);

}  // namespace filprove
