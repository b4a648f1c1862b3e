// Room in VRAM for a few witnesses, so that each is uploaded once, and while earlier steps run.
#pragma once

#include "cuda/bus.hpp"
#include "cuda/layout.hpp"
#include "groth16/backend.hpp"

namespace filprove::cuda {

// Room for one witness, which may arrive range by range.
class DeviceWitness {
 public:
  DeviceWitness(const Mask& wide, Arena& arena);

  // Uploads what a step over that range reads, unless it is there already.
  WitnessView fetch(const r1cs::Witness& witness, groth16::VariableRange range, Bus& bus);

  uint64_t serial() const { return serial_; }

 private:
  uint64_t* bits_;
  Scalar* wide_;
  uint64_t serial_ = 0;
  std::vector<groth16::VariableRange> missing_;
};

class WitnessSlots {
 public:
  WitnessSlots(const Mask& wide, uint32_t count, Bus& bus, Arena& arena);

  // Uploads what no slot holds yet of that range. The witnesses stay for the work that is put on the stream until
  // release(). Empty if there are more of them than slots.
  std::vector<WitnessView> acquire(std::span<const r1cs::Witness* const> witnesses, groth16::VariableRange range);
  void release(cudaStream_t stream);

 private:
  struct Slot {
    DeviceWitness witness;
    uint64_t step = 0;  // that acquired it last
    Event used;

    uint64_t serial() const { return witness.serial(); }
  };

  Slot& slot_for(const r1cs::Witness& witness);

  Bus& bus_;
  std::vector<Slot> slots_;
  uint64_t step_ = 0;
};

}  // namespace filprove::cuda
