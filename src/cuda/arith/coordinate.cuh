// The field of a group's coordinates: Fp for G1, and Fp2 = Fp[i]/(i² + 1) for G2.
//
// An element of Fp2 is spread over two neighbouring threads: the even one holds the real part, the odd one the
// imaginary part. A thread of a G2 kernel therefore needs no more registers than one of a G1 kernel, and nothing
// spills. Each computes its own part of a product with two integer products and one reduction. The two must take the
// same branches, so every test below gives both the same answer.
#pragma once

#include <type_traits>

#include "cuda/arith/inverse.cuh"

namespace filprove::cuda {

// The D threads that share one element.
template <int D>
struct Team {
  static DEVICE uint32_t index() { return (blockIdx.x * blockDim.x + threadIdx.x) / D; }
  static DEVICE uint32_t member() { return threadIdx.x % D; }

  static DEVICE uint32_t swap(uint32_t value) { return __shfl_xor_sync(3U << (threadIdx.x & 30), value, 1); }

  static DEVICE bool all(bool condition) {
    if constexpr (D == 1) {
      return condition;
    } else {
      return (swap(condition) & uint32_t{condition}) != 0;
    }
  }
};

struct Fp2 {
  Words<12> words;  // this thread's part, below 2p

  static DEVICE bool imaginary() { return Team<2>::member() == 1; }
  static DEVICE Fp2 one() { return {select(imaginary(), {}, Fp::one().words)}; }

  DEVICE Fp own() const { return {words}; }

  DEVICE Fp partner() const {
    Fp other;
#pragma unroll
    for (int i = 0; i < 12; ++i) other.words[i] = Team<2>::swap(words[i]);
    return other;
  }

  DEVICE bool is_zero() const { return Team<2>::all(own().is_zero()); }
  DEVICE Words<12> canonical() const { return own().canonical(); }

  DEVICE Fp2 operator+(const Fp2& b) const { return {(own() + b.own()).words}; }
  DEVICE Fp2 operator-(const Fp2& b) const { return {(own() - b.own()).words}; }
  DEVICE Fp2 operator-() const { return {(-own()).words}; }
};

DEVICE Fp by_part(const Fp& real, const Fp& imaginary) {
  return {select(Fp2::imaginary(), imaginary.words, real.words)};
}

// (a0·b0 − a1·b1) + (a1·b0 + a0·b1)·i
OUTLINED Fp2 operator*(Fp2 a, Fp2 b) {
  const Fp b_other = b.partner();
  return {dot(a.own(), by_part(b.own(), b_other), a.partner(), by_part(-b_other, b.own())).words};
}

// (a0 + a1)(a0 − a1) + 2·a0·a1·i
OUTLINED Fp2 squared(Fp2 a) {
  const Fp other = a.partner();
  return {((other + by_part(a.own(), other)) * by_part(a.own() - other, a.own())).words};
}

DEVICE Fp2 dot(const Fp2& a, const Fp2& b, const Fp2& c, const Fp2& d) { return a * b + c * d; }

// (a0 − a1·i) / (a0² + a1²)
DEVICE Fp2 inverse(const Fp2& a) {
  const Fp part = a.own() * inverse(dot(a.own(), a.own(), a.partner(), a.partner()));
  return {by_part(part, -part).words};
}

template <int D>
using Field = std::conditional_t<D == 1, Fp, Fp2>;

template <int D>
DEVICE Field<D> load(const Coordinate<D>& from) {
  return {from.part[Team<D>::member()]};
}

template <int D>
DEVICE void store(Coordinate<D>& to, const Words<12>& words) {
  to.part[Team<D>::member()] = words;
}

}  // namespace filprove::cuda
