// A circuit's matrices and masks in VRAM, and slots for its witnesses.
#pragma once

#include "cuda/bus.hpp"
#include "cuda/kernels/rows.hpp"
#include "groth16/plan.hpp"
#include "r1cs/witness.hpp"

namespace filprove::cuda {

// A mask on both sides: the host counts members, and kernels find them.
struct SharedMask {
  const Mask* host;
  MaskView device;
};

class DeviceCircuit {
 public:
  DeviceCircuit(std::shared_ptr<const r1cs::Circuit> circuit, const groth16::Plan& plan, Bus& bus);
  DeviceCircuit(const DeviceCircuit&) = delete;
  DeviceCircuit& operator=(const DeviceCircuit&) = delete;

  const r1cs::Circuit& host() const { return *circuit_; }

  // The variables that have a point in a list, and the wide ones among them.
  struct Density {
    SharedMask all, wide;
  };
  const Density& density(groth16::List list) const { return densities_[std::min(size_t(list), densities_.size()) - 1]; }
  MaskView wide() const { return wide_; }

  // Uploads the witnesses that no slot holds yet, while earlier steps run. They stay for the work that is put on the
  // stream until release().
  std::vector<WitnessView> acquire(std::span<const r1cs::Witness* const> witnesses);
  void release(cudaStream_t stream);

  // Fills whole vectors, with the padding.
  void evaluate(cudaStream_t stream, WitnessView witness, RowVectors out) const;

 private:
  struct Slot {
    uint64_t* bits;
    Scalar* wide;
    uint64_t serial = 0;  // of the witness that it holds
    uint64_t step = 0;    // that acquired it last
    Event used;
  };

  Slot& slot_for(const r1cs::Witness& witness);

  std::shared_ptr<const r1cs::Circuit> circuit_;
  Bus& bus_;
  DeviceMemory memory_;
  std::vector<SectionView> sections_;
  MaskView wide_;
  std::array<Mask, 3> wide_in_list_;
  std::array<Density, 3> densities_;  // l, a, and b for both groups
  std::vector<Slot> slots_;
  uint64_t step_ = 0;
};

}  // namespace filprove::cuda
