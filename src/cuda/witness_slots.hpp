// Room in VRAM for a few witnesses, so that each is uploaded once, and while earlier steps run.
#pragma once

#include "cuda/bus.hpp"
#include "cuda/layout.hpp"
#include "r1cs/witness.hpp"

namespace filprove::cuda {

class WitnessSlots {
 public:
  WitnessSlots(const Mask& wide, uint32_t count, Bus& bus, Arena& arena);

  // Uploads the witnesses that no slot holds yet. They stay for the work that is put on the stream until release().
  // Empty if there are more of them than slots.
  std::vector<WitnessView> acquire(std::span<const r1cs::Witness* const> witnesses);
  void release(cudaStream_t stream);

 private:
  struct Slot {
    uint64_t* bits;
    Scalar* wide;
    uint64_t serial = 0;  // of the witness that it holds
    uint64_t step = 0;    // that acquired it last
    Event used;
  };

  Slot& slot_for(const r1cs::Witness& witness);

  Bus& bus_;
  std::vector<Slot> slots_;
  uint64_t step_ = 0;
};

}  // namespace filprove::cuda
