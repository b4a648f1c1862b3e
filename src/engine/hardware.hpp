// The threads and backends that an engine runs on.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "groth16/backend.hpp"

namespace filprove::engine {

enum class BackendChoice { automatic, cuda, cpu };

struct HardwareOptions {
  BackendChoice backend = BackendChoice::automatic;
  size_t threads = 0;                  // 0 for usable_cores()
  std::vector<int> devices;            // CUDA ordinals, one lane each; if empty, every usable card
  bool first_only = false;             // of those, for work that has no use for more
  std::optional<uint64_t> link_speed;  // for benchmarks: a limit on streamed uploads, in bytes a second

  size_t pool_size() const;
};

// Each reads a setting's text, or fails with Fault::usage.
BackendChoice parse_backend(std::string_view text);
std::vector<int> parse_devices(std::string_view text);
size_t parse_threads(std::string_view text);

// usable_memory() less the margin, but at least half of it.
uint64_t automatic_memory_budget(uint64_t margin = 5 * kGiB);

struct Device {
  std::string name;  // "gpu0", "cpu"
  int ordinal = 0;
  std::unique_ptr<groth16::Backend> backend;
};

struct Hardware {
  // The automatic choice warns in the log when it falls back to the CPU. Fails with Fault::device if a card that was
  // asked for is not there.
  static Hardware open(const HardwareOptions& options);

  std::unique_ptr<ThreadPool> pool;         // for all CPU work but WinningPoSt's
  std::unique_ptr<ThreadPool> urgent_pool;  // a few threads, for WinningPoSt alone
  std::vector<Device> lanes;                // at least one
  Device urgent;                            // WinningPoSt's own backend, on the first lane's card
};

}  // namespace filprove::engine
