#include "cli/daemon_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/setting_flags.hpp"

namespace filprove::cli {

filecoin::EngineOptions daemon_engine_options(const settings::Config& config) {
  filecoin::EngineOptions options{{config.budgets()}, config.keys(SettingFlags::kKeyFlags)};
  if (config.test_keys) options.keys.test_keys = filecoin::TestKeys::make_missing;
  options.eviction_min_idle = config.eviction_min_idle;
  options.idle_release = config.idle_release;
  return options;
}

std::optional<server::Tls> read_tls(const settings::Config& config) {
  return server::TlsFiles{config.tls_certificate, config.tls_key, config.tls_client_ca}.read();
}

std::optional<UnusedAddress> find_unused(const Address& wanted, const std::vector<Address>& held) {
  const auto serves = [&](const Address& socket) { return wanted.is_served_by(socket); };
  if (held.empty() || wanted == settings::Config().listen || std::ranges::any_of(held, serves)) return {};
  const std::string stream = wanted.is_unix()      ? wanted.path
                             : wanted.host.empty() ? std::to_string(wanted.port)
                                                   : wanted.text();
  return UnusedAddress{
      fmt::format("nothing listens on {}, because systemd passes its own socket, {}", wanted.text(),
                  held.front().text()),
      fmt::format(
          "If Curio calls it, add ListenStream={} under [Socket] with `systemctl edit filprove.socket`. If not, "
          "remove daemon.listen",
          stream)};
}

}  // namespace filprove::cli
