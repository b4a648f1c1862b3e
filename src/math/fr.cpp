#include "math/fr.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/hash.hpp"

namespace filprove {
namespace {

Fr power(const Fr& base, const Fr::Limbs& exponent, unsigned lowest_bit, unsigned end_bit) {
  Fr result = Fr::one();
  for (unsigned bit = end_bit; bit-- > lowest_bit;) {
    result = result.square();
    if ((exponent[bit / 64] >> (bit % 64) & 1) != 0) result *= base;
  }
  return result;
}

Bytes32 reversed(std::span<const uint8_t, 32> bytes) {
  Bytes32 result;
  std::ranges::reverse_copy(bytes, result.begin());
  return result;
}

}  // namespace

const Fr& Fr::one() {
  static const Fr value(1);
  return value;
}

Fr Fr::from_limbs(const Limbs& value) {
  Fr result;
  blst_fr_from_uint64(&result.value_, value.data());
  return result;
}

std::optional<Fr> Fr::from_le_bytes(std::span<const uint8_t, 32> bytes) {
  blst_scalar scalar;
  std::ranges::copy(bytes, scalar.b);
  if (!blst_scalar_fr_check(&scalar)) return std::nullopt;
  return from_limbs(std::bit_cast<Limbs>(scalar));
}

std::optional<Fr> Fr::from_be_bytes(std::span<const uint8_t, 32> bytes) { return from_le_bytes(reversed(bytes)); }

Fr Fr::named(std::string_view name) { return from_limbs(std::bit_cast<Limbs>(reversed(sha256({as_bytes(name)})))); }

Fr Fr::root_of_unity(unsigned log2) { return power(Fr(7), (-one()).limbs(), log2, kBits); }

Fr::Limbs Fr::limbs() const {
  Limbs result;
  blst_uint64_from_fr(result.data(), &value_);
  return result;
}

Bytes32 Fr::le_bytes() const { return std::bit_cast<Bytes32>(limbs()); }

Bytes32 Fr::be_bytes() const { return reversed(le_bytes()); }

std::string Fr::hex() const { return to_hex(be_bytes()); }

Fr Fr::inverse() const {
  Fr result;
  blst_fr_inverse(&result.value_, &value_);
  return result;
}

Fr Fr::pow_vartime(uint64_t exponent) const { return power(*this, {exponent}, 0, std::bit_width(exponent)); }

void invert_all(std::span<Fr> values) {
  std::vector<Fr> before(values.size());  // the product of all earlier values
  Fr product = Fr::one();
  for (size_t i = 0; i < values.size(); ++i) {
    before[i] = product;
    product *= values[i];
  }
  product = product.inverse();
  for (size_t i = values.size(); i-- > 0;) {
    const Fr inverse = product * before[i];
    product *= values[i];
    values[i] = inverse;
  }
}

}  // namespace filprove
