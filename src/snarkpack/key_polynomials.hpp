// Folding a vector of powers gives a polynomial's value. With x_j = 1/y_j and m_j = n / 2^(j + 1), the rounds leave
//
//   v_k = F(σ_k)·h     F(X) = Π_j (1 + y_j·X^m_j)
//   w_k = G(σ_k)·g     G(X) = Xⁿ · Π_j (1 + x_j·(X/r)^m_j)
#pragma once

#include <span>
#include <vector>

#include "math/fr.hpp"

namespace filprove::snarkpack {

// X^shift · Π_j (1 + factor_j·X^m_j).
class KeyPolynomial {
 public:
  static KeyPolynomial of_v(std::span<const Fr> y);
  static KeyPolynomial of_w(std::span<const Fr> y, const Fr& r);

  Fr operator()(const Fr& z) const;  // in O(ℓ)

  // The coefficients of (P(X) − P(z)) / (X − z), lowest first.
  std::vector<Fr> quotient(const Fr& z) const;

 private:
  std::vector<Fr> factors_;  // the last round's first, so that factor i is that of X^(2^i)
  size_t shift_ = 0;
};

}  // namespace filprove::snarkpack
