// The daemon's config, as the other commands read it: a default for its socket and its keys, below every flag and
// variable.
#pragma once

#include <filesystem>
#include <optional>

#include "cli/command.hpp"
#include "server/address.hpp"

namespace filprove::cli {

// A file that --config names must be there and be good. The default one is used if it is, and else passed over in
// silence.
struct ConfigFlag {
  std::optional<std::filesystem::path> path;

  void declare(Command& command);

  std::filesystem::path key_folder(const std::optional<std::filesystem::path>& flag) const;
  server::Address daemon_address() const;
};

}  // namespace filprove::cli
