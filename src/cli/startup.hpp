// What can stop the daemon at its start:
//
//   its config, or a TLS file                            DaemonSettings reads them
//   a socket from systemd that does not listen           Listener::adopt
//   an address, the tokens, the state folder, the trace  the needs below
//   no GPU that opens, if gpus.backend is cuda           Hardware::open
//   a CPU that lacks instructions, as for any command    main
//
// `serve` takes each need, and `doctor` and `serve --check` try each. When taking an address fails, `serve` tries it
// too, and so gives the same words.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "server/lotus/door.hpp"
#include "settings/config.hpp"

namespace filprove::cli {

// The supervisor opens them before anything slow. From then on, callers wait instead of being refused.
struct Sockets {
  std::vector<server::Listener> calls;
  size_t from_systemd = 0;  // the first of those
  std::string why_not_listen;
  std::optional<server::Listener> status;
  std::optional<server::lotus::Resources> lotus;

  // The parts of `lotus`, until it has them all.
  std::vector<server::lotus::ApiInfo> miners;
  std::optional<server::lotus::CallStore> store;
};

struct Need {
  std::string key;   // the setting or flag
  std::string name;  // its value
  std::string fix;
  bool is_optional = false;  // The daemon goes on without it.

  // What only one process can have at a time, if it is such a thing.
  std::optional<Address> address;
  std::optional<std::filesystem::path> folder;

  // Whether another process has it. Fails if it could not be used even when it is free. It changes nothing.
  std::function<bool()> is_taken;
  std::function<void(Sockets&)> take;  // unless they have it
};

using TracePath = std::optional<std::filesystem::path>;

// `held` are the sockets from systemd.
std::vector<Need> needs_of(const settings::Config& config, const TracePath& trace, const std::vector<Address>& held);

void take_needs(const settings::Config& config, const TracePath& trace, Sockets& sockets);

// Whether the daemon listens on daemon.listen itself, beside these sockets of systemd's.
bool binds_listen(const settings::Config& config, const std::vector<Address>& held);

}  // namespace filprove::cli
