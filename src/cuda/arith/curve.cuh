// Points of y² = x³ + b in XYZZ coordinates: x = X/ZZ and y = Y/ZZZ, with ZZ³ = ZZZ².
//
// To add, bring both points to one denominator, as (U1, S1) and (U2, S2). With P = U2 − U1 and R = S2 − S1:
//
//   X = R² − P³ − 2·U1·P²     Y = R·(U1·P² − X) − S1·P³     ZZ = ZZ1·ZZ2·P²     ZZZ = ZZZ1·ZZZ2·P³
//
// That is 12 multiplications and 2 squarings, or 8 and 2 if one point is affine; Y's two share a reduction.
//
//   either is infinity   the other          P = 0, R = 0   the same point: double it
//                                           P = 0, R ≠ 0   opposite points: infinity
//
// The curves have no point of order two, so doubling has no special case.
#pragma once

#include "cuda/arith/coordinate.cuh"

namespace filprove::cuda {

template <int D>
struct AffinePoint {
  Field<D> x, y;

  static DEVICE AffinePoint load(const Coordinate<D>& x, const Coordinate<D>& its_y, bool negate) {
    const Field<D> y = cuda::load(its_y);
    return {cuda::load(x), {select(negate, (-y).words, y.words)}};
  }

  static DEVICE AffinePoint load(const StoredAffine<D>& from, bool negate = false) {
    return load(from.x, from.y, negate);
  }

  DEVICE void store(StoredAffine<D>& to) const { cuda::store(to.x, x.words), cuda::store(to.y, y.words); }

  DEVICE bool is_infinity() const { return Team<D>::all(equal(y.words, {})); }
};

template <int D>
struct XyzzPoint {
  using F = Field<D>;
  F x, y, zz, zzz;  // `XyzzPoint{}` is infinity

  static DEVICE XyzzPoint load(const StoredXyzz<D>& from) {
    return {cuda::load(from.x), cuda::load(from.y), cuda::load(from.zz), cuda::load(from.zzz)};
  }

  DEVICE void store(StoredXyzz<D>& to) const {
    cuda::store(to.x, x.words);
    cuda::store(to.y, y.words);
    cuda::store(to.zz, zz.words);
    cuda::store(to.zzz, zzz.words);
  }

  DEVICE bool is_infinity() const { return Team<D>::all(equal(zz.words, {})); }

  DEVICE void operator+=(const AffinePoint<D>& other) {
    if (other.is_infinity()) return;
    if (is_infinity()) {
      *this = {other.x, other.y, F::one(), F::one()};
    } else {
      add_aligned(other.x * zz, other.y * zzz);
    }
  }

  DEVICE void operator+=(const XyzzPoint& other) {
    if (other.is_infinity()) return;
    if (is_infinity()) {
      *this = other;
    } else {
      const F u = other.x * zz, s = other.y * zzz;
      *this = {x * other.zz, y * other.zzz, zz * other.zz, zzz * other.zzz};
      add_aligned(u, s);
    }
  }

  // Given the inverse of ZZZ. Then 1/ZZ = (ZZ/ZZZ)².
  DEVICE AffinePoint<D> affine(const F& over_zzz) const { return {x * squared(zz * over_zzz), y * over_zzz}; }
  DEVICE AffinePoint<D> affine() const { return is_infinity() ? AffinePoint<D>{} : affine(inverse(zzz)); }

  DEVICE XyzzPoint twice() const {
    const F u = y + y, uu = squared(u), uuu = u * uu, q = x * uu;
    const F xx = squared(x), slope = xx + xx + xx;
    const F new_x = squared(slope) - q - q;
    return {new_x, dot(slope, q - new_x, -y, uuu), zz * uu, zzz * uuu};
  }

 private:
  // Adds the point (u/ZZ, s/ZZZ).
  DEVICE void add_aligned(const F& u, const F& s) {
    const F p = u - x, r = s - y;
    if (p.is_zero()) [[unlikely]] {
      *this = r.is_zero() ? twice() : XyzzPoint{};
    } else {
      const F pp = squared(p), ppp = p * pp, q = x * pp;
      zz = zz * pp;
      zzz = zzz * ppp;
      x = squared(r) - ppp - q - q;
      y = dot(r, q - x, -y, ppp);
    }
  }
};

}  // namespace filprove::cuda
