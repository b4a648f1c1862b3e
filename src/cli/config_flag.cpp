#include "cli/config_flag.hpp"

#include <cstdlib>

#include "base/links.hpp"
#include "filecoin/key_folder.hpp"
#include "server/config.hpp"
#include "server/listener.hpp"

namespace filprove::cli {
namespace {

namespace fs = std::filesystem;

server::Config read(const std::optional<fs::path>& named) {
  if (std::error_code unreadable; named && !fs::exists(*named, unreadable) && !unreadable) {
    fail(Fault::usage, "--config: {}", why_absent(*named));
  }
  try {
    return server::Config::load(named.value_or(server::kDefaultConfigPath));
  } catch (const Error&) {
    if (named) throw;
    return {};
  }
}

bool is_listened_on(const server::Address& address) {
  try {
    return server::Listener::is_taken(address);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void ConfigFlag::declare(Command& command) {
  command.option(
      "-c,--config", "FILE",
      "The daemon's cuzk.toml, for its socket and keys (default " + std::string(server::kDefaultConfigPath) + ")",
      path);
}

fs::path ConfigFlag::key_folder(const std::optional<fs::path>& flag) const {
  if (flag) return *flag;
  const char* const variable = std::getenv("FIL_PROOFS_PARAMETER_CACHE");
  const bool has_variable = variable != nullptr && *variable != '\0';
  return filecoin::KeyFolder::choose(has_variable ? std::nullopt : read(path).param_cache);
}

// Under systemd a daemon listens on the usual socket, whatever its config says.
server::Address ConfigFlag::daemon_address() const {
  const server::Address usual = server::Address::parse(server::kDefaultAddress), configured = read(path).listen;
  return !path && configured != usual && is_listened_on(usual) ? usual : configured.for_dialling();
}

}  // namespace filprove::cli
