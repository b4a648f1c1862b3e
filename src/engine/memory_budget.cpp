#include "engine/memory_budget.hpp"

#include <algorithm>

namespace filprove::engine {

WitnessBuffer MemoryBudget::lend(filecoin::CircuitId circuit, uint64_t bytes) {
  books_.witnesses += bytes;
  const auto spare = std::ranges::find(spares_, circuit, &WitnessBuffer::circuit);
  if (spare == spares_.end()) return {circuit, bytes, nullptr};
  WitnessBuffer buffer = std::move(*spare);
  spares_.erase(spare);
  books_.spare -= bytes;
  return buffer;
}

void MemoryBudget::take_back(WitnessBuffer buffer) {
  books_.witnesses -= buffer.bytes;
  if (!buffer.witness) return;
  books_.spare += buffer.bytes;
  spares_.push_back(std::move(buffer));
}

std::list<WitnessBuffer> MemoryBudget::shed() {
  std::list<WitnessBuffer> surplus;
  while (!spares_.empty() && (books_.spare > room() || books_.witnesses + books_.spare > kWitnessBytes)) {
    books_.spare -= spares_.front().bytes;
    surplus.splice(surplus.end(), spares_, spares_.begin());
  }
  return surplus;
}

}  // namespace filprove::engine
