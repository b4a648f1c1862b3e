// The values of a circuit's variables z, as a bit vector and a list of wide values.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "base/bit_vector.hpp"
#include "math/fr.hpp"

namespace filprove::r1cs {

// Hears that the variables [begin, end) of a witness in the making are final, and so is its serial.
// Both ends are multiples of 64. The beginning stays, and the end grows. Calls come from any thread, one at a time.
using FinalRange = std::function<void(uint32_t begin, uint32_t end)>;

class Witness {
 public:
  // Allocates the buffers for a circuit's mask of wide variables, without touching the wide values' pages.
  explicit Witness(std::shared_ptr<const Mask> wide_mask);

  // What those buffers take.
  static uint64_t bytes(const Mask& wide_mask) { return 8 * wide_mask.words().size() + sizeof(Fr) * wide_mask.count(); }

  // Readies the buffers for other values: clears the bits, and takes a new serial.
  void reset();

  // Unique in this process to the present contents. A backend knows by it that it has uploaded them already.
  uint64_t serial() const { return serial_; }

  const Mask& wide_mask() const { return *wide_mask_; }

  // A bit for every variable, zero for the wide ones.
  const BitVector& bits() const { return bits_; }
  BitVector& bits() { return bits_; }

  // The wide variables in order, beginning with the constant one.
  std::span<const Fr> wide() const { return {wide_.get(), wide_mask_->count()}; }
  std::span<Fr> wide() { return {wide_.get(), wide_mask_->count()}; }

  Fr operator[](size_t variable) const {
    if (wide_mask()[variable]) return wide_[wide_mask().rank(variable)];
    return bits_[variable] ? Fr::one() : Fr{};
  }

 private:
  std::shared_ptr<const Mask> wide_mask_;
  BitVector bits_;
  std::unique_ptr<Fr[]> wide_;
  uint64_t serial_;
};

}  // namespace filprove::r1cs
