// The scalar field of BLS12-381, over blst.
#pragma once

#include <blst.h>

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace filprove {

// An element in Montgomery form, fully reduced, so that equal values have equal bytes. `Fr{}` is zero; as with an
// int, `Fr x;` is not initialised, which lets large buffers stay untouched until they are filled.
class Fr {
 public:
  using Limbs = std::array<uint64_t, 4>;  // a plain integer, least significant limb first

  static constexpr unsigned kBits = 255;
  static constexpr unsigned kTwoAdicity = 32;

  Fr() = default;
  explicit Fr(uint64_t value) : Fr(from_limbs({value, 0, 0, 0})) {}

  static const Fr& one();
  static Fr from_limbs(const Limbs& value);                              // reduces modulo r
  static std::optional<Fr> from_le_bytes(std::span<const uint8_t, 32>);  // empty unless below r
  static std::optional<Fr> from_be_bytes(std::span<const uint8_t, 32>);

  // SHA-256 of `name`, read big-endian, modulo r: a value that anyone can derive and nobody chose.
  static Fr named(std::string_view name);

  // The generator of the subgroup of order 2^log2 that the official keys were made on: 7^((r − 1) / 2^log2).
  static Fr root_of_unity(unsigned log2);

  Limbs limbs() const;
  Bytes32 le_bytes() const;
  Bytes32 be_bytes() const;
  std::string hex() const;  // big-endian, 64 digits

  bool is_zero() const { return *this == Fr{}; }
  bool operator==(const Fr& other) const {
    const auto &a = value_.l, &b = other.value_.l;
    return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])) == 0;
  }

  Fr operator+(const Fr& other) const { return apply(blst_fr_add, other); }
  Fr operator-(const Fr& other) const { return apply(blst_fr_sub, other); }
  Fr operator*(const Fr& other) const { return apply(blst_fr_mul, other); }
  Fr operator-() const { return Fr{} - *this; }
  Fr& operator+=(const Fr& other) { return update(blst_fr_add, other); }
  Fr& operator-=(const Fr& other) { return update(blst_fr_sub, other); }
  Fr& operator*=(const Fr& other) { return update(blst_fr_mul, other); }

  Fr square() const { return *this * *this; }
  Fr inverse() const;  // zero for zero
  Fr pow_vartime(uint64_t exponent) const;

  const blst_fr& raw() const { return value_; }
  blst_fr& raw() { return value_; }

 private:
  using Operation = void(blst_fr*, const blst_fr*, const blst_fr*);

  Fr apply(Operation& operation, const Fr& other) const {
    Fr result;
    operation(&result.value_, &value_, &other.value_);
    return result;
  }

  Fr& update(Operation& operation, const Fr& other) {
    operation(&value_, &value_, &other.value_);
    return *this;
  }

  blst_fr value_;
};

// Inverts every value with one inversion and three multiplications each. None may be zero.
void invert_all(std::span<Fr> values);

}  // namespace filprove
