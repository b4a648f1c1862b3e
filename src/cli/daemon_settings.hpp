// The settings of a running daemon, and the two ways in which they change. The supervisor keeps them up to date, so
// that a prover that it restarts has the access list of the one before, whatever has become of the files since.
#pragma once

#include <optional>

#include "cli/setting_flags.hpp"
#include "server/tls.hpp"

namespace filprove::cli {

class DaemonSettings {
 public:
  struct Reading {
    settings::ConfigFile file;
    settings::Config config;
    std::optional<server::Tls> tls;
  };

  explicit DaemonSettings(const SettingFlags& flags);

  const Reading& at_start() const { return at_start_; }
  const Reading& live() const { return live_; }  // for what SIGHUP can change
  std::filesystem::path path() const { return flags_.config_path(); }

  void read_again();  // If it fails, nothing has changed.

  // A disk that is mounted late may reveal the default config file, or a default key folder in place of one without
  // keys. These fail if that file cannot be used.
  bool has_a_late_disk() const { return revealed().has_value(); }
  void take_up_late_disk();

 private:
  Reading read(settings::ConfigFile file) const;
  bool has_file_appeared() const;
  std::optional<Reading> revealed() const;

  const SettingFlags& flags_;
  const std::filesystem::file_time_type started_ = std::filesystem::file_time_type::clock::now();
  bool has_file_;
  Reading at_start_, live_;
};

}  // namespace filprove::cli
