// How a card's memory is divided: among CUDA's context, WinningPoSt, the lanes that share it, and other processes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace filprove::engine {

struct Card {
  uint64_t total = 0;
  uint64_t available = 0;  // what is free, and what the engine's keys hold
  size_t lanes = 1;        // without the urgent one
  bool has_urgent_lane = true;
  uint64_t urgent_key_bytes = 0;
};

// What the keys of one lane may take. `budget` is Options::vram_budget.
uint64_t shared_lane_vram(const Card& card, std::optional<uint64_t> budget);
uint64_t urgent_lane_vram(const Card& card, std::optional<uint64_t> budget, uint64_t other_key_bytes);

constexpr uint64_t less(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

}  // namespace filprove::engine
