#include "cli/setting_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"

namespace filprove::cli {
namespace {

using settings::Setting;

const Setting& setting_of(std::string_view flag) {
  const auto setting = std::ranges::find(settings::table(), flag, &Setting::long_flag);
  if (setting == settings::table().end()) fail(Fault::internal, "no setting has the flag {}", flag);
  return *setting;
}

std::string help_of(const Setting& setting) {
  if (setting.key.empty()) return std::string(setting.help);
  std::string help = fmt::format("{}. Default: {} in the config", setting.help, setting.key);
  if (!setting.variable.empty()) help += fmt::format(", else ${}", setting.variable);
  if (!setting.default_value.empty()) help += fmt::format(", else {}", setting.default_value);
  return help;
}

void declare_setting(Command& command, const Setting& setting, settings::Arguments& arguments) {
  const auto give = [&](const std::string& text) { arguments.give(setting, {text, std::string(setting.long_flag())}); };
  arguments.offer(setting);
  if (setting.value_name.empty()) {
    command.flag(std::string(setting.flag), help_of(setting), [give] { give("true"); });
  } else {
    command.option(std::string(setting.flag), std::string(setting.value_name), help_of(setting), give);
  }
}

}  // namespace

void SettingFlags::declare(Command& command, std::initializer_list<std::string_view> flags) {
  for (const std::string_view flag : flags) declare_setting(command, setting_of(flag), arguments_);
  command.option("-c,--config", "FILE", fmt::format("The daemon's config. Default: {}", settings::kDefaultConfigPath),
                 [this](const std::string& text) { named_ = settings::Value{text}.path(); });
}

void SettingFlags::declare_for_proving(Command& command) {
  declare(command,
          {"--params", "--test-keys", "--backend", "--devices", "--kernels", "--threads", "--vram", "--memory"});
}

void SettingFlags::declare_for_daemon(Command& command) {
  for (const Setting& setting : settings::table()) {
    if (!setting.flag.empty()) declare_setting(command, setting, arguments_);
  }
  declare(command, {});
}

bool SettingFlags::has(std::string_view flag) const { return arguments_.has(setting_of(flag)); }

const settings::Config& SettingFlags::config() const {
  if (config_) return *config_;
  config_ = read();
  for (const std::string& variable : config_->overruled) log::warn("{}", variable);
  return *config_;
}

settings::Config SettingFlags::read() const {
  try {
    return settings::ConfigFile::load(config_path()).resolve(arguments_);
  } catch (const Error& error) {
    if (named_) throw;
    settings::Config config = arguments_.resolve();
    log::warn("the daemon's config is not used: {}", error.what());
    return config;
  }
}

}  // namespace filprove::cli
