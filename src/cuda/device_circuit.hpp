// A circuit's matrices and masks in VRAM.
#pragma once

#include <optional>

#include "cuda/bus.hpp"
#include "cuda/kernels/ntt.hpp"
#include "cuda/kernels/rows.hpp"
#include "cuda/msm.hpp"
#include "groth16/key_source.hpp"

namespace filprove::cuda {

class DeviceCircuit {
 public:
  // `offsets` are those of a derived key.
  DeviceCircuit(std::shared_ptr<const r1cs::Circuit> circuit, std::optional<groth16::Offsets> offsets, Bus& bus,
                Arena& arena);
  DeviceCircuit(const DeviceCircuit&) = delete;
  DeviceCircuit& operator=(const DeviceCircuit&) = delete;

  const r1cs::Circuit& host() const { return *circuit_; }
  const std::vector<SectionView>& sections() const { return sections_; }
  MaskView wide() const { return wide_; }
  const uint64_t* usual_bits() const { return usual_bits_; }  // null if it has none

  // The wide variables that have a point in a list.
  const Terms& wide_terms(groth16::List list) const { return terms_[std::min(size_t(list), terms_.size()) - 1]; }

  // The tables of SmallValues.
  enum class Vector { a, b, product };
  const Scalar* small_values(Vector vector) const { return small_values_ + size_t(vector) * RowCode::kValues; }

 private:
  std::shared_ptr<const r1cs::Circuit> circuit_;
  std::vector<SectionView> sections_;
  MaskView wide_;
  const uint64_t* usual_bits_ = nullptr;
  const Scalar* small_values_;
  std::array<Mask, 3> wide_in_list_;
  std::array<Terms, 3> terms_;  // l, a, and b for both groups
};

}  // namespace filprove::cuda
