#include "cli/engine_flags.hpp"

#include "base/error.hpp"

namespace filprove::cli {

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

void MemoryFlags::apply(filecoin::EngineOptions& options) const {
  if (vram) options.vram_budget = vram;
  if (memory) options.memory_budget = *memory;
}

void KeyFlags::declare(Command& command) {
  command.option("--params", "DIR", kParamsHelp, params);
  command.flag("--test-keys", "Accept keys that are not the ceremony's. The chain rejects their proofs", test_keys);
  config.declare(command);
}

filecoin::KeyFolder KeyFlags::folder() const {
  return {config.key_folder(params), test_keys ? filecoin::TestKeys::allow : filecoin::TestKeys::refuse, kNames};
}

void declare_hardware_flags(Command& command, machine::HardwareOptions& options, bool* has_backend) {
  command.option("--backend", "auto|cuda|cpu", "Where the heavy arithmetic runs. Default: a GPU if there is one",
                 [&options, has_backend](const std::string& text) {
                   options.backend = machine::parse_backend(text);
                   if (has_backend != nullptr) *has_backend = true;
                 });
  command.option("--devices", "N,N...", "The GPUs to use, one lane each, by ordinal, UUID or PCI address. Default: all",
                 [&options](const std::string& text) { options.devices = machine::parse_devices(text); });
  command.option("--kernels", "LIST", "affine or xyzz, and tensor or plain. Default: auto, what each card finds faster",
                 [&options](const std::string& text) { options.kernels = cuda::KernelChoice::parse(text); });
  command.option("--threads", "N", "CPU threads. Default: all the cores that this process may use",
                 [&options](const std::string& text) { options.threads = machine::parse_threads(text); });
}

}  // namespace filprove::cli
