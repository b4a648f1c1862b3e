// The path of a worker's URL: /MINER/ROLE/SESSION/rpc/v0.
#pragma once

#include <optional>
#include <string>

#include "server/lotus/api_info.hpp"
#include "server/lotus/settings.hpp"

namespace filprove::server::lotus {

struct Route {
  std::string miner;  // tag_of(), so that a token is only ever shown to the miner that made it
  Role role{};
  std::string session;

  static std::optional<Route> parse(std::string_view path);
  std::string url(const Address& daemon) const;
};

// It outlasts the daemon, since a miner goes on calling the URLs of the last one.
std::string tag_of(const ApiInfo& miner);

}  // namespace filprove::server::lotus
