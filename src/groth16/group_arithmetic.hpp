// The heavy arithmetic of deriving a key: multiplying points of G1, each by a scalar of its own.
#pragma once

#include <array>
#include <span>

#include "math/curve.hpp"

namespace filprove::groth16 {

// As in a key file. Points are passed in this form so that each is checked to be on the curve whenever it is used: a
// slip in a coordinate leaves a point that is not, and stops the work. A slip in a scalar shows only in a proof.
using EncodedPoint = std::array<uint8_t, G1Affine::kEncodedBytes>;

// Call it from one thread at a time. The points must be in the prime-order subgroup.
class GroupArithmetic {
 public:
  virtual ~GroupArithmetic() = default;

  // The most points in one call: a power of two, and at least two.
  virtual size_t capacity() const = 0;

  // points[i] ← scalars[i]·points[i]
  virtual void multiply(std::span<EncodedPoint> points, std::span<const Fr> scalars) = 0;

  // Some levels of a transform, on a power of two of points. Level d cuts them into 2^d equal blocks, and pairs each
  // point u in the first half of block k with the point v in the same place of the second:
  //
  //   (u, v) ← (u + w·v, u − w·v)     where w = twiddles[2^d + k]
  //
  // So there are 2^levels twiddles, of which the first is not used. As in any transform, one square root of −1 takes
  // each later even one to the next.
  virtual void butterflies(std::span<EncodedPoint> points, std::span<const Fr> twiddles) = 0;
};

// Both throw Fault::device for a point that is not on the curve.
G1Affine decode(const EncodedPoint& point);
[[noreturn]] void reject_computed_point();

// With one inversion for all.
void encode_all(std::span<const G1> points, std::span<EncodedPoint> encoded);

}  // namespace filprove::groth16
