#include "service/state_folder.hpp"

#include <cstdlib>

namespace filprove::service {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::optional<std::filesystem::path> state_folder() {
  using Path = std::filesystem::path;
  if (const auto list = environment("STATE_DIRECTORY"); !list.empty()) return Path(list.substr(0, list.find(':')));
  if (const auto state = environment("XDG_STATE_HOME"); !state.empty()) return Path(state) / "filprove";
  if (const auto home = environment("HOME"); !home.empty()) return Path(home) / ".local/state/filprove";
  return {};
}

}  // namespace filprove::service
