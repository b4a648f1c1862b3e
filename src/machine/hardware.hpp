// The threads and backends that an engine runs on.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/resources.hpp"
#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "cuda/backend.hpp"
#include "groth16/backend.hpp"

namespace filprove::machine {

inline constexpr size_t kMostLanes = 64;

enum class BackendChoice { automatic, cuda, cpu };

struct HardwareOptions {
  BackendChoice backend = BackendChoice::automatic;
  size_t threads = 0;                  // 0 for usable_cores()
  std::vector<std::string> devices;    // as parse_card_name() gives them, one lane each; if empty, every usable card
  bool first_only = false;             // of those, for work that has no use for more
  std::optional<uint64_t> link_speed;  // for benchmarks: a limit on streamed uploads, in bytes a second
  std::optional<cuda::KernelChoice> kernels;  // if empty, each card chooses

  // The automatic choice then takes the CPU also if there are cards, but none of those named, or none that opens. For a
  // daemon, which can say so for as long as it lasts.
  bool outlives_its_cards = false;

  size_t pool_size() const;
};

BackendChoice parse_backend(std::string_view text);  // Fails with Fault::usage.

// The RAM less the margin, but at least half of it.
uint64_t automatic_memory_budget(uint64_t margin = 5 * kGiB, uint64_t ram = usable_memory());

struct Device {
  std::string name;  // "gpu0", "cpu"
  int ordinal = 0;
  std::unique_ptr<groth16::Backend> backend;
  std::string identity;  // a card's UUID and PCI address
};

// A card that could not be opened.
struct AbsentCard {
  std::string name;
  int ordinal = 0;
  std::string why;
};

struct Hardware {
  // The automatic choice warns in the log when it falls back to the CPU. A card that cannot be opened is logged and
  // left out. It fails if that leaves none, unless the options let it outlive its cards.
  static Hardware open(const HardwareOptions& options);

  // The same among the GPUs that were found, or on exactly these cards, with backends from `open_card`.
  using OpenCard = std::function<std::unique_ptr<groth16::Backend>(int ordinal, ThreadPool& pool, bool urgent)>;
  static Hardware open(const HardwareOptions& options, const cuda::Devices& found, const OpenCard& open_card);
  static Hardware open(const std::vector<int>& cards, size_t threads, const OpenCard& open_card);

  bool is_cpu() const { return lanes.front().name == "cpu"; }

  std::unique_ptr<ThreadPool> pool;         // for all CPU work but the urgent track's
  std::unique_ptr<ThreadPool> urgent_pool;  // a few threads, for that track alone
  std::vector<Device> lanes;                // at least one
  std::vector<Device> urgent;               // one for each card. The first that works serves, and the rest stand by
  std::vector<AbsentCard> absent;
  std::vector<std::string> missing;  // cards that were named, and are not there
  std::string fallback;              // why the automatic choice took the CPU, if it did
};

}  // namespace filprove::machine
