// A circuit's matrices and masks in VRAM.
#pragma once

#include "cuda/bus.hpp"
#include "cuda/kernels/rows.hpp"
#include "groth16/key_source.hpp"
#include "r1cs/witness.hpp"

namespace filprove::cuda {

// A mask on both sides: the host counts members, and kernels find them.
struct SharedMask {
  const Mask* host;
  MaskView device;
};

class DeviceCircuit {
 public:
  DeviceCircuit(std::shared_ptr<const r1cs::Circuit> circuit, Bus& bus, Arena& arena);
  DeviceCircuit(const DeviceCircuit&) = delete;
  DeviceCircuit& operator=(const DeviceCircuit&) = delete;

  const r1cs::Circuit& host() const { return *circuit_; }

  // The variables that have a point in a list, and the wide ones among them.
  struct Density {
    SharedMask all, wide;
  };
  const Density& density(groth16::List list) const { return densities_[std::min(size_t(list), densities_.size()) - 1]; }
  MaskView wide() const { return wide_; }

  // Fills whole vectors, with the padding.
  void evaluate(cudaStream_t stream, WitnessView witness, RowVectors out) const;

  // The same for a witness that VRAM has no room for. It uploads the bits and the wide values that copies share, and
  // then the copies' own values, `window_values` at a time. It waits for the stream.
  void evaluate_by_windows(Stream& stream, Bus& bus, const r1cs::Witness& witness, uint32_t window_values, Arena arena,
                           RowVectors out) const;

 private:
  std::shared_ptr<const r1cs::Circuit> circuit_;
  std::vector<SectionView> sections_;
  MaskView wide_;
  std::array<Mask, 3> wide_in_list_;
  std::array<Density, 3> densities_;  // l, a, and b for both groups
};

}  // namespace filprove::cuda
