#include "engine/hardware.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/resources.hpp"
#include "cpu/backend.hpp"
#include "cuda/backend.hpp"

namespace filprove::engine {
namespace {

constexpr size_t kMostUrgentThreads = 4;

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
  return cards;
}

}  // namespace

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
