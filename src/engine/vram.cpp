#include "engine/vram.hpp"

#include <algorithm>

#include "groth16/plan.hpp"

namespace filprove::engine {
namespace {

constexpr uint64_t kDriverRoom = 256 * kMiB;  // for what the driver allocates as kernels first run
constexpr uint64_t kSmallCard = 12 * kGiB;

bool is_small(const Card& card, std::optional<uint64_t> budget) {
  return std::min(card.total, budget.value_or(card.total)) < kSmallCard;
}

uint64_t urgent_room(const Card& card, std::optional<uint64_t> budget) {
  return is_small(card, budget) ? 320 * kMiB : 1 * kGiB;
}

}  // namespace

uint64_t shared_lane_vram(const Card& card, std::optional<uint64_t> budget) {
  uint64_t vram = less(std::min(card.available, less(card.total, groth16::kContextBytes)), kDriverRoom);
  if (budget) vram = std::min(vram, less(*budget, groth16::kContextBytes));
  if (card.has_urgent_lane) vram = less(vram, std::max(urgent_room(card, budget), card.urgent_key_bytes));
  return vram / card.lanes;
}

uint64_t urgent_lane_vram(const Card& card, std::optional<uint64_t> budget, uint64_t other_key_bytes) {
  const uint64_t vram = less(card.available, other_key_bytes);
  return budget || is_small(card, budget) ? std::min(vram, urgent_room(card, budget)) : vram;
}

}  // namespace filprove::engine
