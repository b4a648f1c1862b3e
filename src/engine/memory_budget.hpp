// The books of host memory, and the witness buffers that wait to be reused. Nothing here allocates or frees a buffer,
// which can take a tenth of a second, so that callers can do so with no lock held.
#pragma once

#include <list>
#include <memory>

#include "base/sizes.hpp"
#include "engine/status.hpp"
#include "r1cs/witness.hpp"

namespace filprove::engine {

// The most that witnesses take, spare ones included, unless those of the foremost job need more.
inline constexpr uint64_t kWitnessBytes = 6 * kGiB;

struct WitnessBuffer {
  filecoin::CircuitId circuit;
  uint64_t bytes = 0;
  std::unique_ptr<r1cs::Witness> witness;  // null until its holder allocates it
};

class MemoryBudget {
 public:
  explicit MemoryBudget(uint64_t total) { books_.budget = total; }

  const MemoryStatus& books() const { return books_; }

  // What may still be taken. Spare buffers count as room: call shed() after taking any.
  uint64_t room() const { return books_.budget - books_.keys - books_.witnesses; }

  void take_for_key(uint64_t bytes) { books_.keys += bytes; }
  void return_from_key(uint64_t bytes) { books_.keys -= bytes; }

  WitnessBuffer lend(filecoin::CircuitId circuit, uint64_t bytes);
  void take_back(WitnessBuffer buffer);

  // The spare buffers, oldest first, for which there is no room any more. The caller frees them.
  [[nodiscard]] std::list<WitnessBuffer> shed();

 private:
  MemoryStatus books_;
  std::list<WitnessBuffer> spares_;
};

}  // namespace filprove::engine
