#include "groth16/group_arithmetic.hpp"

#include <vector>

#include "base/error.hpp"

namespace filprove::groth16 {

G1Affine decode(const EncodedPoint& point) {
  const std::optional<G1Affine> decoded = G1Affine::decode_unchecked(point);
  if (!decoded) reject_computed_point();
  return *decoded;
}

void reject_computed_point() {
  fail(Fault::device, "a computed point is not on the curve: the GPU or the RAM is faulty");
}

// blst's batch conversion cannot take infinity.
void encode_all(std::span<const G1> points, std::span<EncodedPoint> encoded) {
  std::vector<const blst_p1*> finite;
  for (const G1& point : points) {
    if (!blst_p1_is_inf(&point.raw)) finite.push_back(&point.raw);
  }
  std::vector<G1Affine> affine(finite.size());
  if (!finite.empty()) Group1::batch_to_affine(&affine[0].raw, finite.data(), finite.size());
  for (size_t i = 0, next = 0; i < points.size(); ++i) {
    (blst_p1_is_inf(&points[i].raw) ? G1Affine{} : affine[next++]).encode(encoded[i]);
  }
}

}  // namespace filprove::groth16
