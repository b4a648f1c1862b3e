#include "cli/engine_flags.hpp"

#include <ranges>

#include "base/error.hpp"

namespace filprove::cli {
namespace {

constexpr uint64_t kMostThreads = 1024;
constexpr size_t kMostLanes = 64;

engine::BackendChoice parse_backend(const std::string& text) {
  if (text == "auto") return engine::BackendChoice::automatic;
  if (text == "cuda") return engine::BackendChoice::cuda;
  if (text == "cpu") return engine::BackendChoice::cpu;
  fail(Fault::usage, "\"{}\" is not auto, cuda or cpu", text);
}

std::vector<int> parse_devices(const std::string& text) {
  std::vector<int> devices;
  for (const auto part : std::views::split(text, ','))
    devices.push_back(int(parse_number({part.begin(), part.end()}, 0, 1023)));
  if (devices.empty() || devices.size() > kMostLanes) fail(Fault::usage, "name 1 to {} devices", kMostLanes);
  return devices;
}

}  // namespace

Command::Take take_size(std::optional<uint64_t>& target) {
  return [&target](const std::string& text) {
    target = parse_size(text);
    if (target.value_or(0) == 0) fail(Fault::usage, "\"{}\" is not a size such as 15GiB", text);
  };
}

void MemoryFlags::declare(Command& command) {
  command.option("--vram", "SIZE", "All that filprove may take of each card. Default: what is free, less 2 GiB",
                 take_size(vram));
  command.option("--memory", "SIZE", "RAM for keys and witnesses. Default: all that it may use, less 5 GiB",
                 take_size(memory));
}

void MemoryFlags::apply(engine::Options& options) const {
  if (vram) options.vram_budget = vram;
  if (memory) options.memory_budget = *memory;
}

void KeyFlags::declare(Command& command) {
  command.option("--params", "DIR", kParamsHelp, params);
  command.flag("--test-keys", "Accept keys that are not the ceremony's. The chain rejects their proofs", test_keys);
}

engine::KeyFolder KeyFlags::folder() const {
  return {engine::KeyFolder::choose(params), test_keys ? engine::TestKeys::allow : engine::TestKeys::refuse};
}

void declare_hardware_flags(Command& command, engine::HardwareOptions& options) {
  command.option("--backend", "auto|cuda|cpu", "Where the heavy arithmetic runs. Default: a GPU if there is one",
                 [&options](const std::string& text) { options.backend = parse_backend(text); });
  command.option("--devices", "N,N...", "The GPUs to use, one lane each. Default: all",
                 [&options](const std::string& text) { options.devices = parse_devices(text); });
  command.option("--threads", "N", "CPU threads. Default: all the cores that this process may use",
                 [&options](const std::string& text) { options.threads = parse_number(text, 0, kMostThreads); });
}

}  // namespace filprove::cli
