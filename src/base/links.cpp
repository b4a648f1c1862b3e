#include "base/links.hpp"

#include <fmt/format.h>

namespace filprove {

namespace fs = std::filesystem;

bool is_dangling_link(const fs::path& path) {
  std::error_code ignored;
  return fs::is_symlink(path, ignored) && fs::status(path, ignored).type() == fs::file_type::not_found;
}

std::string why_absent(const fs::path& path) {
  for (fs::path part = path; part.has_relative_path(); part = part.parent_path()) {
    if (!is_dangling_link(part)) continue;
    std::error_code ignored;
    return fmt::format("{} is a link to {}, which does not exist", part.string(),
                       fs::read_symlink(part, ignored).string());
  }
  return fmt::format("{} does not exist", path.string());
}

}  // namespace filprove
