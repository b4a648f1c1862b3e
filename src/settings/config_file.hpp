// The config file, which may be any cuzk.toml.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "settings/table.hpp"

namespace filprove::settings {

inline constexpr std::string_view kDefaultConfigPath = "/data/zk/cuzk.toml";

// Bad syntax, a bad value, and a key that neither cuzk nor filprove knows are a Fault::usage that begins "NAME:LINE: ".
class ConfigFile {
 public:
  static ConfigFile parse(std::string_view toml, const std::string& name);

  // Only the default file may be absent, since cuzk's systemd unit names it whether or not it exists.
  static ConfigFile load(const Path& path);

  // For SIGHUP. A key of [access] that the file now leaves out keeps its value, with a warning.
  ConfigFile load_again(const Path& path) const;

  // The keys in which `later` differs, and that a running daemon cannot follow.
  std::vector<std::string_view> keys_needing_restart(const ConfigFile& later) const;

  Config resolve(const Arguments& arguments = {}) const;  // with the file's own notes and warnings

 private:
  void add(const std::string& key, const Value& value);

  FileValues values_;
  std::vector<std::string> notes_, warnings_;
};

}  // namespace filprove::settings
