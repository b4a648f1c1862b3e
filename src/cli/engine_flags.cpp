#include "cli/engine_flags.hpp"

#include "base/error.hpp"

namespace filprove::cli {
namespace {

constexpr uint64_t kMostThreads = 1024;

engine::BackendChoice parse_backend(const std::string& text) {
  if (text == "auto") return engine::BackendChoice::automatic;
  if (text == "cuda") return engine::BackendChoice::cuda;
  if (text == "cpu") return engine::BackendChoice::cpu;
  fail(Fault::usage, "\"{}\" is not auto, cuda or cpu", text);
}

}  // namespace

void KeyFlags::declare(Command& command) {
  command.option("--params", "DIR",
                 "The keys' folder. Default: $FIL_PROOFS_PARAMETER_CACHE, /data/zk/params, or "
                 "/var/tmp/filecoin-proof-parameters",
                 params);
  command.flag("--test-keys", "Accept keys that are not the ceremony's. The chain rejects their proofs", test_keys);
}

engine::KeyFolder KeyFlags::folder() const {
  return {engine::KeyFolder::choose(params), test_keys ? engine::TestKeys::allow : engine::TestKeys::refuse};
}

void declare_hardware_flags(Command& command, engine::HardwareOptions& options) {
  command.option("--backend", "auto|cuda|cpu", "Where the heavy arithmetic runs. Default: a GPU if there is one",
                 [&options](const std::string& text) { options.backend = parse_backend(text); });
  command.option("--threads", "N", "CPU threads. Default: all the cores that this process may use",
                 [&options](const std::string& text) { options.threads = parse_number(text, 0, kMostThreads); });
}

}  // namespace filprove::cli
