#include "engine/hardware.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/numbers.hpp"
#include "base/resources.hpp"
#include "cpu/backend.hpp"
#include "cuda/backend.hpp"

namespace filprove::engine {
namespace {

constexpr size_t kMostThreads = 1024, kMostUrgentThreads = 4;
constexpr size_t kMostLanes = 64;

// Empty for the CPU.
std::vector<int> choose_cards(const HardwareOptions& options) {
  if (options.backend == BackendChoice::cpu) return {};
  const cuda::Devices found = cuda::find_devices();
  if (found.usable.empty()) {
    if (options.backend == BackendChoice::cuda) fail(Fault::device, "no GPU can be used: {}", found.why_none);
    log::warn("NO GPU CAN BE USED: {}. Falling back to the CPU, which is far too slow for 32 and 64 GiB sectors",
              found.why_none);
    return {};
  }
  for (const int ordinal : options.devices) {
    if (std::ranges::count(found.usable, ordinal, &cuda::Device::ordinal) == 0) {
      fail(Fault::device, "there is no usable GPU {}; the first usable one is GPU {} ({})", ordinal,
           found.usable.front().ordinal, found.usable.front().name);
    }
  }
  std::vector<int> cards = options.devices;
  if (cards.empty()) std::ranges::transform(found.usable, std::back_inserter(cards), &cuda::Device::ordinal);
  if (options.first_only) cards.resize(1);
  return cards;
}

}  // namespace

BackendChoice parse_backend(std::string_view text) {
  if (text == "auto") return BackendChoice::automatic;
  if (text == "cuda") return BackendChoice::cuda;
  if (text == "cpu") return BackendChoice::cpu;
  fail(Fault::usage, "\"{}\" is not auto, cuda or cpu", text);
}

std::vector<int> parse_devices(std::string_view text) {
  std::vector<int> devices;
  for (const auto part : std::views::split(text, ','))
    devices.push_back(int(parse_number({part.begin(), part.end()}, 0, 1023)));
  if (devices.empty() || devices.size() > kMostLanes) fail(Fault::usage, "name 1 to {} devices", kMostLanes);
  return devices;
}

size_t parse_threads(std::string_view text) { return parse_number(text, 0, kMostThreads); }

uint64_t automatic_memory_budget(uint64_t margin) {
  const uint64_t memory = usable_memory();
  return memory - std::min(margin, memory / 2);
}

size_t HardwareOptions::pool_size() const { return threads != 0 ? threads : usable_cores(); }

Hardware Hardware::open(const HardwareOptions& options) {
  const std::vector<int> cards = choose_cards(options);
  const size_t threads = options.pool_size();

  Hardware hardware;
  hardware.pool = std::make_unique<ThreadPool>(threads);
  hardware.urgent_pool = std::make_unique<ThreadPool>(std::min(threads, kMostUrgentThreads));
  for (const int card : cards) {
    const auto earlier = std::ranges::count(hardware.lanes, card, &Device::ordinal);
    hardware.lanes.push_back({earlier == 0 ? fmt::format("gpu{}", card) : fmt::format("gpu{}.{}", card, earlier), card,
                              cuda::make_backend(card, *hardware.pool, cuda::Urgency::normal, options.link_speed)});
  }
  if (cards.empty()) hardware.lanes.push_back({"cpu", 0, cpu::make_backend(*hardware.pool)});

  const Device& first = hardware.lanes.front();
  hardware.urgent = {first.name + "-urgent", first.ordinal,
                     cards.empty() ? cpu::make_backend(*hardware.urgent_pool)
                                   : cuda::make_backend(first.ordinal, *hardware.urgent_pool, cuda::Urgency::urgent)};
  return hardware;
}

}  // namespace filprove::engine
