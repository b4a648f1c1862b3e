#include "cli/daemon_options.hpp"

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

bool binds_listen(const settings::Config& config, const std::vector<Address>& held) {
  const auto serves = [&](const Address& socket) { return config.listen.is_served_by(socket); };
  return held.empty() || (config.listen != settings::Config().listen && std::ranges::none_of(held, serves));
}

}  // namespace filprove::cli
