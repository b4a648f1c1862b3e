#include "math/curve.hpp"

#include <cstring>

namespace filprove {

template <class Group>
auto Affine<Group>::decompress(std::span<const uint8_t, kCompressedBytes> bytes) -> std::optional<Affine> {
  Affine point;
  if (Group::uncompress(&point.raw, bytes.data()) != BLST_SUCCESS || !point.in_group()) return std::nullopt;
  return point;
}

template <class Group>
auto Affine<Group>::decode_unchecked(std::span<const uint8_t, kEncodedBytes> bytes) -> std::optional<Affine> {
  constexpr uint8_t kCompressedFlag = 0x80;  // blst would go on to read the first half as a compressed point
  Affine point;
  if ((bytes[0] & kCompressedFlag) != 0 || Group::deserialize(&point.raw, bytes.data()) != BLST_SUCCESS) return {};
  return point;
}

template <class Group>
auto Affine<Group>::compress() const -> std::array<uint8_t, kCompressedBytes> {
  std::array<uint8_t, kCompressedBytes> bytes;
  Group::compress(bytes.data(), &raw);
  return bytes;
}

template <class Group>
void Affine<Group>::encode(std::span<uint8_t, kEncodedBytes> bytes) const {
  Group::serialize(bytes.data(), &raw);
}

template <class Group>
bool Affine<Group>::operator==(const Affine& other) const {
  return std::memcmp(&raw, &other.raw, sizeof raw) == 0;
}

template <class Group>
Jacobian<Group> Jacobian<Group>::generator() {
  Jacobian point;
  point.raw = *Group::generator();
  return point;
}

template <class Group>
Affine<Group> Jacobian<Group>::affine() const {
  Affine<Group> point;
  Group::to_affine(&point.raw, &raw);
  return point;
}

template <class Group>
Jacobian<Group> Jacobian<Group>::operator-() const {
  Jacobian point = *this;
  Group::negate(&point.raw, true);
  return point;
}

template <class Group>
Jacobian<Group> Jacobian<Group>::operator*(const Fr& scalar) const {
  Bytes32 bytes = scalar.le_bytes();
  Jacobian point;
  Group::multiply(&point.raw, &raw, bytes.data(), Fr::kBits);
  explicit_bzero(bytes.data(), bytes.size());  // The scalar may be a proof's r or s.
  return point;
}

template <class Group>
Jacobian<Group> Jacobian<Group>::twice() const {
  Jacobian point;
  Group::twice(&point.raw, &raw);
  return point;
}

template struct Affine<Group1>;
template struct Affine<Group2>;
template struct Jacobian<Group1>;
template struct Jacobian<Group2>;

bool pairing_product_is_one(std::span<const std::pair<G1Affine, G2Affine>> pairs) {
  blst_fp12 product = *blst_fp12_one();
  for (const auto& [p, q] : pairs) {
    if (p.is_infinity() || q.is_infinity()) continue;
    blst_fp12 factor;
    blst_miller_loop(&factor, &q.raw, &p.raw);
    blst_fp12_mul(&product, &product, &factor);
  }
  blst_final_exp(&product, &product);
  return blst_fp12_is_one(&product);
}

}  // namespace filprove
