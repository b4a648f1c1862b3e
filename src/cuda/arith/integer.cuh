// Multi-word integers in registers: sums, products and Montgomery's reduction.
//
// The multiplier is what limits every kernel here. Its one instruction, IMAD.WIDE, adds a 32×32-bit product and a carry
// to an aligned pair of registers, and other integer work hides beside it. So costs are counted in those products:
//
//   words     multiply    square    reduce
//     8          64          -        48      Fr, whose two lowest words need no product
//    12         144         78       144      Fp
//
// Karatsuba's method would save 36 of Fp's products, but its additions cost more than they do.
#pragma once

#include "cuda/arith/carry_chain.cuh"
#include "cuda/layout.hpp"

namespace filprove::cuda {

// sum[at...] += b, modulo the size of `sum`. Returns the carry out of it.
template <int N, int M>
DEVICE uint32_t add_to(Words<N>& sum, const Words<M>& b, int at = 0) {
  CarryChain chain;
#pragma unroll
  for (int i = at; i < N; ++i) sum[i] = chain.add(sum[i], i - at < M ? b[i - at] : 0);
  return chain.carry();
}

// difference −= b, modulo its size. Returns all ones if that borrowed.
template <int N, int M>
DEVICE uint32_t subtract_from(Words<N>& difference, const Words<M>& b) {
  CarryChain chain;
#pragma unroll
  for (int i = 0; i < N; ++i) difference[i] = chain.subtract(difference[i], i < M ? b[i] : 0);
  return chain.borrow_mask();
}

template <int N>
DEVICE Words<N> masked(Words<N> a, uint32_t mask) {
#pragma unroll
  for (int i = 0; i < N; ++i) a[i] &= mask;
  return a;
}

template <int N>
DEVICE Words<N> select(bool condition, Words<N> if_true, const Words<N>& if_false) {
#pragma unroll
  for (int i = 0; i < N; ++i) if_true[i] = condition ? if_true[i] : if_false[i];
  return if_true;
}

template <int N>
DEVICE bool equal(const Words<N>& a, const Words<N>& b) {
  uint32_t difference = 0;
#pragma unroll
  for (int i = 0; i < N; ++i) difference |= a[i] ^ b[i];
  return difference == 0;
}

// M words from word `from` on, with zeros past the end.
template <int M, int N>
DEVICE Words<M> slice(const Words<N>& a, int from) {
  Words<M> part;
#pragma unroll
  for (int i = 0; i < M; ++i) part[i] = from + i < N ? a[from + i] : 0;
  return part;
}

// a − bound if that is not negative, else a.
template <int N>
DEVICE Words<N> reduce_once(const Words<N>& a, const Words<N>& bound) {
  Words<N> less = a;
  const bool negative = subtract_from(less, bound) != 0;
  return select(negative, a, less);
}

// A sum of word products. Those at even words and those at odd words need differently aligned register pairs, so each
// kind has its own accumulator. Every second product of a row then lies end to end in one carry chain.
template <int N>
struct ProductSum {
  Words<2 * N> by_parity[2] = {};

  // Adds a·b at word `at`. In Fr's reduction `a` is a constant, which may need no product.
  template <bool kConstant = false>
  DEVICE void add(CarryChain& chain, int at, uint32_t a, uint32_t b) {
    uint32_t& low = by_parity[at % 2][at];
    uint32_t& high = by_parity[at % 2][at + 1];
    if (kConstant && (a == 1 || a == ~0U)) {
      low = chain.add(low, a == 1 ? b : 0 - b);
      high = chain.add(high, a == 1 ? 0 : max(b, 1U) - 1);
    } else {
      chain.multiply_add(low, high, a, b);
    }
  }

  // Adds a·b at word i, for i = 0, 1, 2... in turn. The odd words' chain ends on a pair that holds at most one earlier
  // carry, so it cannot overflow; the even words' chain carries into a word that is still empty.
  template <bool kConstant = false>
  DEVICE void add_row(int i, const Words<N>& a, uint32_t b, CarryChain odd = {}) {
#pragma unroll
    for (int j = 1; j < N; j += 2) add<kConstant>(odd, i + j, a[j], b);
    CarryChain even;
#pragma unroll
    for (int j = 0; j < N; j += 2) add<kConstant>(even, i + j, a[j], b);
    by_parity[i % 2][i + N] = even.carry();
  }

  DEVICE Words<2 * N> total() const {
    Words<2 * N> sum = by_parity[0];
    add_to(sum, slice<2 * N - 1>(by_parity[1], 1), 1);
    return sum;
  }
};

template <int N>
DEVICE Words<2 * N> multiply(const Words<N>& a, const Words<N>& b) {
  ProductSum<N> sum;
#pragma unroll
  for (int i = 0; i < N; ++i) sum.add_row(i, a, b[i]);
  return sum.total();
}

// Twice the products above the diagonal, plus the diagonal.
template <int N>
DEVICE Words<2 * N> square(const Words<N>& a) {
  ProductSum<N> above;
#pragma unroll
  for (int i = 0; i < N - 1; ++i) {
#pragma unroll
    for (int first = i + 1; first < i + 3 && first < N; ++first) {
      CarryChain chain;
#pragma unroll
      for (int j = first; j < N; j += 2) above.add(chain, i + j, a[j], a[i]);
      // As in add_row, only a chain that stops short of the last word of `a` can overflow.
      if ((N - first) % 2 == 0) above.by_parity[i % 2][i + N] = chain.carry();
    }
  }
  Words<2 * N> result = above.total();
  add_to(result, Words<2 * N>(result));
  CarryChain diagonal;
#pragma unroll
  for (int i = 0; i < N; ++i) diagonal.multiply_add(result[2 * i], result[2 * i + 1], a[i], a[i]);
  return result;
}

// t / 2^(32·N) modulo p, as a number of at most t / 2^(32·N) + p, which must fit. `factor` is −1/p modulo 2^32.
// Row i adds the multiple of p that clears word i.
template <int N>
DEVICE Words<N> montgomery_reduce(const Words<2 * N>& t, const Words<N>& p, uint32_t factor) {
  ProductSum<N> sum;
  sum.by_parity[0] = slice<2 * N>(slice<N>(t, 0), 0);
#pragma unroll
  for (int i = 0; i < N; ++i) {
    CarryChain chain;
    uint32_t& word = sum.by_parity[i % 2][i];
    if (i > 0) word = chain.add(word, sum.by_parity[1 - i % 2][i]);
    // Fr's factor is −1. ptxas would fold a plain negation into each product, and then cannot make it an IMAD.WIDE. So
    // subtract from a zero that it does not know: blocks have one dimension.
    sum.template add_row<true>(i, p, factor == ~0U ? threadIdx.z - word : word * factor, chain);
  }
  Words<N> result = slice<N>(t, N);
  add_to(result, slice<N>(sum.by_parity[0], N));
  add_to(result, slice<N>(sum.by_parity[1], N));
  return result;
}

}  // namespace filprove::cuda
