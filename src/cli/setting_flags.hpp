// The flags of a command that are settings, and --config. settings/table.cpp has their names, their help and their
// rank.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "cli/command.hpp"
#include "settings/config_file.hpp"

namespace filprove::cli {

class SettingFlags {
 public:
  void declare(Command& command, std::initializer_list<std::string_view> flags);
  void declare_for_proving(Command& command);  // the flags for keys, GPUs and memory
  void declare_for_daemon(Command& command);   // all

  bool has(std::string_view flag) const;
  bool names_config() const { return named_.has_value(); }
  std::filesystem::path config_path() const { return named_.value_or(settings::kDefaultConfigPath); }
  const settings::Arguments& arguments() const { return arguments_; }

  // For a command other than the daemon, which goes on with a warning if the default config file cannot be used. The
  // first call reads the file.
  const settings::Config& config() const;

  static constexpr filecoin::KeySettings kKeyFlags{"--params", "--test-keys"};
  filecoin::KeyFolder keys() const { return config().keys(kKeyFlags); }

 private:
  settings::Config read() const;

  settings::Arguments arguments_;
  std::optional<std::filesystem::path> named_;
  mutable std::optional<settings::Config> config_;
};

}  // namespace filprove::cli
