// The groups G1 and G2 of BLS12-381, their encodings and the pairing, over blst.
#pragma once

#include <blst.h>

#include <array>
#include <optional>
#include <span>
#include <utility>

#include "math/fr.hpp"

namespace filprove {

// blst's names for one group, so that code over both is written once.
#define FILPROVE_BLST_GROUP(Name, p, g, field_bytes)                                 \
  struct Name {                                                                      \
    using RawAffine = blst_##p##_affine;                                             \
    using RawJacobian = blst_##p;                                                    \
    static constexpr size_t kFieldBytes = field_bytes;                               \
    static constexpr auto generator = blst_##p##_generator;                          \
    static constexpr auto add = blst_##p##_add_or_double;                            \
    static constexpr auto add_affine = blst_##p##_add_or_double_affine;              \
    static constexpr auto twice = blst_##p##_double;                                 \
    static constexpr auto negate = blst_##p##_cneg;                                  \
    static constexpr auto multiply = blst_##p##_mult;                                \
    static constexpr auto equal = blst_##p##_is_equal;                               \
    static constexpr auto is_infinity = blst_##p##_affine_is_inf;                    \
    static constexpr auto in_group = blst_##p##_affine_in_##g;                       \
    static constexpr auto to_affine = blst_##p##_to_affine;                          \
    static constexpr auto from_affine = blst_##p##_from_affine;                      \
    static constexpr auto serialize = blst_##p##_affine_serialize;                   \
    static constexpr auto deserialize = blst_##p##_deserialize;                      \
    static constexpr auto compress = blst_##p##_affine_compress;                     \
    static constexpr auto uncompress = blst_##p##_uncompress;                        \
    static constexpr auto batch_to_affine = blst_##p##s_to_affine;                   \
    static constexpr auto batch_add = blst_##p##s_add;                               \
    static constexpr auto pippenger = blst_##p##s_mult_pippenger;                    \
    static constexpr auto pippenger_tile = blst_##p##s_tile_pippenger;               \
    static constexpr auto scratch_bytes = blst_##p##s_mult_pippenger_scratch_sizeof; \
  }

FILPROVE_BLST_GROUP(Group1, p1, g1, 48);
FILPROVE_BLST_GROUP(Group2, p2, g2, 96);
#undef FILPROVE_BLST_GROUP

// A point (x, y), in Montgomery form. `Affine{}`, all zeros, is infinity.
template <class Group>
struct Affine {
  static constexpr size_t kCompressedBytes = Group::kFieldBytes;
  static constexpr size_t kEncodedBytes = 2 * Group::kFieldBytes;  // uncompressed, as in key files

  // Empty unless the bytes are the one compressed encoding of a point of the prime-order subgroup.
  static std::optional<Affine> decompress(std::span<const uint8_t, kCompressedBytes> bytes);

  // Empty unless the bytes are the one uncompressed encoding of a point on the curve. The subgroup is not checked.
  static std::optional<Affine> decode_unchecked(std::span<const uint8_t, kEncodedBytes> bytes);

  std::array<uint8_t, kCompressedBytes> compress() const;
  void encode(std::span<uint8_t, kEncodedBytes> bytes) const;

  bool is_infinity() const { return Group::is_infinity(&raw); }
  bool in_group() const { return Group::in_group(&raw); }
  bool operator==(const Affine& other) const;

  typename Group::RawAffine raw;
};

// A point (X/Z², Y/Z³), for arithmetic. It starts as infinity. Every operation is complete.
template <class Group>
struct Jacobian {
  Jacobian() = default;
  explicit Jacobian(const Affine<Group>& point) { Group::from_affine(&raw, &point.raw); }

  static Jacobian generator();

  Affine<Group> affine() const;

  Jacobian& operator+=(const Jacobian& other) { return Group::add(&raw, &raw, &other.raw), *this; }
  Jacobian& operator+=(const Affine<Group>& other) { return Group::add_affine(&raw, &raw, &other.raw), *this; }
  Jacobian operator+(const Jacobian& other) const { return Jacobian(*this) += other; }
  Jacobian operator-(const Jacobian& other) const { return *this + -other; }
  Jacobian operator-() const;
  Jacobian operator*(const Fr& scalar) const;  // in constant time; the point must be in the subgroup
  Jacobian twice() const;
  bool operator==(const Jacobian& other) const { return Group::equal(&raw, &other.raw); }

  typename Group::RawJacobian raw{};
};

using G1Affine = Affine<Group1>;
using G2Affine = Affine<Group2>;
using G1 = Jacobian<Group1>;
using G2 = Jacobian<Group2>;

// Whether Π e(P, Q) = 1.
bool pairing_product_is_one(std::span<const std::pair<G1Affine, G2Affine>> pairs);

}  // namespace filprove
