// Points of G1 in Jacobian coordinates: x = X/Z² and y = Y/Z³. They serve where doublings outnumber additions: one is
// two multiplications cheaper than in XYZZ, and adding an affine point is one dearer.
//
// The formulas and their edge cases are those of curve.cuh. None uses the curve's b, so they hold on every curve
// y² = x³ + b·t⁶ too. Hence points that share a Z can be added as if (X, Y) were affine, and the result's Z is then
// multiplied by theirs.
#pragma once

#include "cuda/arith/curve.cuh"

namespace filprove::cuda {

struct JacobianPoint {
  Fp x, y, z;  // `JacobianPoint{}` is infinity

  DEVICE bool is_infinity() const { return equal(z.words, {}); }

  // `other` is not infinity.
  DEVICE void operator+=(const AffinePoint<1>& other) {
    if (is_infinity()) {
      *this = {other.x, other.y, Fp::one()};
      return;
    }
    const Fp zz = squared(z), p = other.x * zz - x, r = other.y * (zz * z) - y;
    if (p.is_zero()) [[unlikely]] {
      *this = r.is_zero() ? twice() : JacobianPoint{};
    } else {
      const Fp pp = squared(p), ppp = p * pp, q = x * pp;
      z = z * p;
      x = squared(r) - ppp - q - q;
      y = dot(r, q - x, -y, ppp);
    }
  }

  DEVICE JacobianPoint twice() const {
    const Fp yy = squared(y), yy2 = yy + yy, yy4 = yy2 + yy2, q = x * yy4;
    const Fp xx = squared(x), slope = xx + xx + xx;
    const Fp new_x = squared(slope) - q - q;
    return {new_x, dot(slope, q - new_x, -yy2, yy4), z * (y + y)};
  }
};

}  // namespace filprove::cuda
