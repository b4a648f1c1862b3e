#include "snarkpack/key_polynomials.hpp"

namespace filprove::snarkpack {

KeyPolynomial KeyPolynomial::of_v(std::span<const Fr> y) {
  KeyPolynomial f;
  f.factors_.assign(y.rbegin(), y.rend());
  return f;
}

KeyPolynomial KeyPolynomial::of_w(std::span<const Fr> y, const Fr& r) {
  KeyPolynomial g = of_v(y);
  Fr r_to_m = r;
  for (Fr& factor : g.factors_) {
    factor *= r_to_m;
    r_to_m = r_to_m.square();
  }
  invert_all(g.factors_);
  g.shift_ = size_t{1} << y.size();
  return g;
}

Fr KeyPolynomial::operator()(const Fr& z) const {
  Fr value = z.pow_vartime(shift_), z_to_m = z;
  for (const Fr& factor : factors_) {
    value *= Fr::one() + factor * z_to_m;
    z_to_m = z_to_m.square();
  }
  return value;
}

std::vector<Fr> KeyPolynomial::quotient(const Fr& z) const {
  std::vector<Fr> coefficients(shift_);
  coefficients.push_back(Fr::one());
  for (const Fr& factor : factors_) {
    for (size_t i = shift_, end = coefficients.size(); i < end; ++i) coefficients.push_back(coefficients[i] * factor);
  }
  // Horner's rule leaves P(z) in the lowest place, and the quotient above it.
  for (size_t i = coefficients.size() - 1; i-- > 0;) coefficients[i] += coefficients[i + 1] * z;
  return {coefficients.begin() + 1, coefficients.end()};
}

}  // namespace filprove::snarkpack
