#include "capi/settings.hpp"

#include "base/log.hpp"
#include "base/numbers.hpp"
#include "base/resources.hpp"

namespace filprove::capi {
namespace {

constexpr uint64_t kMostIdleSeconds = 365 * 24 * 3600;

uint64_t size_of(std::string_view text) {
  const uint64_t bytes = parse_size(text).value_or(0);
  if (bytes == 0) fail(Fault::usage, "\"{}\" is not a size such as 15GiB", text);
  return bytes;
}

void set(Settings& settings, Level level, std::string_view name, std::string_view value) {
  if (value.empty()) fail(Fault::usage, "a setting is a name, \"=\" and a value");
  if (name == "backend") {
    settings.hardware.backend = machine::parse_backend(value);
  } else if (name == "devices") {
    settings.hardware.devices = machine::parse_devices(value);
  } else if (name == "kernels") {
    settings.hardware.kernels = cuda::KernelChoice::parse(value);
  } else if (name == "threads") {
    settings.hardware.threads = machine::parse_threads(value);
  } else if (name == "memory_budget") {
    settings.budgets.memory_budget = size_of(value);
  } else if (name == "vram_budget") {
    settings.budgets.vram_budget = size_of(value);
  } else if (name == "idle_release") {
    settings.budgets.idle_release = std::chrono::seconds(parse_number(value, 0, kMostIdleSeconds));
  } else if (name == "params" && level == Level::filecoin) {
    settings.params = value;
  } else if (name == "test_keys" && level == Level::filecoin) {
    if (value != "true" && value != "false") fail(Fault::usage, "\"{}\" is not true or false", value);
    settings.test_keys = value == "true";
  } else {
    fail(Fault::usage,
         "the settings are backend, devices, kernels, threads, memory_budget, vram_budget, idle_release{}",
         level == Level::filecoin ? ", params, test_keys" : "");
  }
}

}  // namespace

Settings::Settings(const char* const* list, Level level) {
  if (!cpu_is_supported()) fail(Fault::system, "{}", kCpuNeeded);
  log::set_level(log::Level::warn);  // Standard error is the host program's.

  for (; list != nullptr && *list != nullptr; ++list) {
    const std::string_view text = *list, name = text.substr(0, text.find('='));
    try {
      set(*this, level, name, text.substr(std::min(name.size() + 1, text.size())));
    } catch (const Error& error) {
      fail(Fault::usage, "cannot set \"{}\": {}", name, error.what());
    }
  }
}

}  // namespace filprove::capi
