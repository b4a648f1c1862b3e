// The one table of settings, which the config file, the flags, the environment and the library all go through.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "settings/config.hpp"
#include "settings/value.hpp"

namespace filprove::settings {

// A name is empty if the setting cannot be given in that way.
struct Setting {
  std::string_view key;         // in the config file
  std::string_view flag;        // "-l,--listen"
  std::string_view value_name;  // in --help; empty for a switch
  std::string_view variable;
  std::string_view in_library;
  std::string_view default_value;  // It is read like any other. If it is empty, the help says what happens.
  std::string_view help;
  void (*read)(Config&, const Value&);

  std::string_view long_flag() const { return flag.substr(flag.rfind(',') + 1); }
  void check(const Value& value) const;  // Fails with Fault::usage.
};

std::span<const Setting> table();

// What the config file gives, all of which has been checked.
using FileValues = std::map<const Setting*, Value>;

// What a program has been given as flags, or the library as its list.
class Arguments {
 public:
  // The program takes this setting. Only then does its variable count.
  void offer(const Setting& setting) { given_[&setting]; }

  void give(const Setting& setting, const Value& value);  // It is checked here.
  bool has(const Setting& setting) const { return given_.contains(&setting) && given_.at(&setting); }

  // Each setting comes from the first of these that has it: the arguments, the config file, the environment, and its
  // default. Fails with Fault::usage if a variable is bad, or settings do not go together.
  Config resolve(const FileValues& file = {}) const;

 private:
  std::optional<Value> choose(const Setting& setting, const FileValues& file, Config& config) const;

  std::map<const Setting*, std::optional<Value>> given_;
};

}  // namespace filprove::settings
