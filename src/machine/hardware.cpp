#include "machine/hardware.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/resources.hpp"
#include "cpu/backend.hpp"
#include "machine/cards.hpp"

namespace filprove::machine {
namespace {

constexpr size_t kMostUrgentThreads = 4;

Hardware with_pools(size_t threads) {
  return {std::make_unique<ThreadPool>(threads), std::make_unique<ThreadPool>(std::min(threads, kMostUrgentThreads))};
}

Hardware on_cpu(size_t threads) {
  Hardware hardware = with_pools(threads);
  hardware.lanes.push_back({"cpu", 0, cpu::make_backend(*hardware.pool)});
  hardware.urgent.push_back({"cpu-urgent", 0, cpu::make_backend(*hardware.urgent_pool)});
  return hardware;
}

Hardware fall_back(const HardwareOptions& options, const std::string& why) {
  if (options.backend == BackendChoice::cuda) fail(Fault::device, "no GPU can be used: {}", why);
  log::warn("NO GPU CAN BE USED: {}. Falling back to the CPU, which is far too slow for 32 and 64 GiB sectors", why);
  Hardware hardware = on_cpu(options.pool_size());
  hardware.fallback = why;
  return hardware;
}

// Fails if none of the cards is chosen, or none of those opens.
Hardware on_cards(const HardwareOptions& options, const cuda::Device& first_usable,
                  const std::vector<cuda::Device>& cards, const Hardware::OpenCard& open_card) {
  if (cards.empty()) {
    fail(Fault::device, "there is no usable GPU {}; the first usable one is GPU {} ({}, {})", options.devices.front(),
         first_usable.ordinal, first_usable.name, identity_of(first_usable));
  }
  std::vector<int> ordinals;
  std::ranges::transform(cards, std::back_inserter(ordinals), &cuda::Device::ordinal);
  ordinals.resize(std::min(ordinals.size(), options.first_only ? 1 : kMostLanes));
  Hardware hardware = Hardware::open(ordinals, options.pool_size(), open_card);
  for (Device& lane : hardware.lanes) {
    lane.identity = identity_of(*std::ranges::find(cards, lane.ordinal, &cuda::Device::ordinal));
  }
  return hardware;
}

Hardware on_cards_or_cpu(const HardwareOptions& options, const cuda::Devices& found,
                         const std::vector<cuda::Device>& cards, const Hardware::OpenCard& open_card) {
  if (found.usable.empty()) return fall_back(options, found.why_none);
  try {
    return on_cards(options, found.usable.front(), cards, open_card);
  } catch (const Error& error) {
    if (!options.outlives_its_cards) throw;
    return fall_back(options, error.what());
  }
}

}  // namespace

BackendChoice parse_backend(std::string_view text) {
  if (text == "auto") return BackendChoice::automatic;
  if (text == "cuda") return BackendChoice::cuda;
  if (text == "cpu") return BackendChoice::cpu;
  fail(Fault::usage, "\"{}\" is not auto, cuda or cpu", text);
}

uint64_t automatic_memory_budget(uint64_t margin, uint64_t ram) { return ram - std::min(margin, ram / 2); }

size_t HardwareOptions::pool_size() const { return threads != 0 ? threads : usable_cores(); }

Hardware Hardware::open(const HardwareOptions& options) {
  if (options.backend == BackendChoice::cpu) return on_cpu(options.pool_size());
  return open(options, cuda::find_devices(), [&](int card, ThreadPool& pool, bool urgent) {
    return urgent ? cuda::make_backend(card, pool, cuda::Urgency::urgent)
                  : cuda::make_backend(card, pool, cuda::Urgency::normal, options.link_speed,
                                       options.kernels.value_or(cuda::KernelChoice{}));
  });
}

Hardware Hardware::open(const HardwareOptions& options, const cuda::Devices& found, const OpenCard& open_card) {
  const CardChoice choice = choose_cards(options.devices, found.usable);
  Hardware hardware = on_cards_or_cpu(options, found, choice.cards, open_card);
  hardware.missing = choice.missing;
  if (hardware.fallback.empty()) {
    if (options.devices.empty()) {
      for (const std::string& why : found.skipped) log::warn("a GPU is left out, because {}", why);
    }
    for (const std::string& name : choice.missing) log::error("there is no usable GPU {}; the others serve", name);
  }
  return hardware;
}

Hardware Hardware::open(const std::vector<int>& cards, size_t threads, const OpenCard& open_card) {
  Hardware hardware = with_pools(threads);
  for (auto card = cards.begin(); card != cards.end(); ++card) {
    const auto earlier = std::count(cards.begin(), card, *card);
    const std::string name = earlier == 0 ? fmt::format("gpu{}", *card) : fmt::format("gpu{}.{}", *card, earlier);
    try {
      Device lane{name, *card, open_card(*card, *hardware.pool, false)};
      lane.backend->memory();  // A card that cannot answer this is of no use.
      if (earlier == 0)
        hardware.urgent.push_back({name + "-urgent", *card, open_card(*card, *hardware.urgent_pool, true)});
      hardware.lanes.push_back(std::move(lane));
    } catch (const Error& error) {
      if (hardware.lanes.empty() && card + 1 == cards.end()) throw;
      log::error("{} is out of service: it cannot be opened: {}", name, error.what());
      hardware.absent.push_back({name, *card, error.what()});
    }
  }
  return hardware;
}

}  // namespace filprove::machine
