#include "capi/settings.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/resources.hpp"
#include "settings/table.hpp"

namespace filprove::capi {

settings::Config read_settings(const char* const* list, Level level) {
  if (!cpu_is_supported()) fail(Fault::system, "{}", kCpuNeeded);
  log::set_level(log::Level::warn);  // Standard error is the host program's.

  settings::Arguments arguments;
  std::vector<std::string_view> names;
  for (const settings::Setting& setting : settings::table()) {
    const std::string_view name = setting.in_library;
    if (name.empty() || (level == Level::groth16 && (name == "params" || name == "test_keys"))) continue;
    arguments.offer(setting);
    names.push_back(name);
  }
  for (; list != nullptr && *list != nullptr; ++list) {
    const std::string text = *list, name = text.substr(0, text.find('='));
    try {
      if (text.size() <= name.size() + 1) fail(Fault::usage, "a setting is a name, \"=\" and a value");
      if (std::ranges::count(names, name) == 0) fail(Fault::usage, "the settings are {}", fmt::join(names, ", "));
      arguments.give(*std::ranges::find(settings::table(), name, &settings::Setting::in_library),
                     {text.substr(name.size() + 1), name});
    } catch (const Error& error) {
      fail(Fault::usage, "cannot set \"{}\": {}", name, error.what());
    }
  }
  return arguments.resolve();
}

}  // namespace filprove::capi
