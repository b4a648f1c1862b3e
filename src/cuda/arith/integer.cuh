// Multi-word integers in registers: sums, products and Montgomery's reduction.
//
// The multiplier is what limits every kernel here. Its one instruction, IMAD.WIDE, adds a 32×32-bit product and a carry
// to an aligned pair of registers, and other integer work hides beside it. So costs are counted in those products:
//
//   words     multiply    square    reduce
//     8          64          -        48      Fr, whose two lowest words need no product
//    12         144         78       144      Fp
//
// The compiler also gives the multiplier a share of the plain additions and moves. So a product and its reduction go
// row by row into one sum, which needs the fewest. Karatsuba's method would save 36 of Fp's products, but its additions
// cost more than they do.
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

// The lowest K words of a·b, for work beside the fields' own products.
template <int K, int N, int M>
constexpr Words<K> low_product(const Words<N>& a, const Words<M>& b) {
  Words<K> product{};
  for (int i = 0; i < M; ++i) {
    uint64_t sum = 0;
    for (int j = 0; j <= N && i + j < K; ++j, sum >>= 32) {
      product[i + j] = uint32_t(sum += (j < N ? uint64_t{a[j]} * b[i] : 0) + product[i + j]);
    }
  }
  return product;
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

  // Adds a·b at word `at`.
  DEVICE void add(CarryChain& chain, int at, uint32_t a, uint32_t b) {
    chain.multiply_add(by_parity[at % 2][at], by_parity[at % 2][at + 1], a, b);
  }

  // Adds a·b at word i, for i = 0, 1, 2... in turn, without the lowest `skip` words of a. The odd words' chain ends on
  // a pair that earlier i have left empty, and the even words' chain carries into that pair. It cannot overflow if the
  // highest words of all a that are added at one i sum to less than 2^32 − 4.
  DEVICE void add_row(int i, const Words<N>& a, uint32_t b, CarryChain odd = {}, int skip = 0) {
#pragma unroll
    for (int j = skip + 1; j < N; j += 2) add(odd, i + j, a[j], b);
    CarryChain even;
#pragma unroll
    for (int j = skip; j < N; j += 2) add(even, i + j, a[j], b);
    uint32_t& top = by_parity[1 - i % 2][i + N];
    top = even.add(top, 0);
  }

  DEVICE Words<N> upper_half() const {
    Words<N> sum = slice<N>(by_parity[0], N);
    add_to(sum, slice<N>(by_parity[1], N));
    return sum;
  }

  DEVICE Words<2 * N> total() const {
    Words<2 * N> sum = by_parity[0];
    add_to(sum, slice<2 * N - 1>(by_parity[1], 1), 1);
    return sum;
  }
};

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
// t is `sum` and all that `add_row(i)` adds to it at word i. After each of those, a multiple of p clears that word.
template <int N, class AddRow>
DEVICE Words<N> montgomery_reduce(ProductSum<N>& sum, const Words<N>& p, uint32_t factor, const AddRow& add_row) {
#pragma unroll
  for (int i = 0; i < N; ++i) {
    add_row(i);
    CarryChain chain;
    uint32_t& word = sum.by_parity[i % 2][i];
    if (i > 0) word = chain.add(word, sum.by_parity[1 - i % 2][i]);
    sum.add_row(i, p, word * factor, chain);
  }
  return sum.upper_half();
}

// The same for p = 1 − 2^32 + 2^64·p', as Fr's is. The q that clears a word is that word's negative, and only q·p' goes
// into the sum. `owed` is what the rest of q·p and the cleared words take from the next word.
template <int N, class AddRow>
DEVICE Words<N> montgomery_reduce_sparse(ProductSum<N>& sum, Words<N> p, const AddRow& add_row) {
  p[2] += 1;
  int64_t owed = 0;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    add_row(i);
    owed = owed - sum.by_parity[0][i] - sum.by_parity[1][i];
    const auto q = uint32_t(owed);
    sum.add_row(i, p, q, {}, 2);
    owed = (owed >> 32) + q;
  }
  Words<N> result = sum.upper_half(), extended;
#pragma unroll
  for (int i = 0; i < N; ++i) extended[i] = uint32_t(i == 0 ? owed : owed >> 32);
  subtract_from(result, extended);
  return result;
}

}  // namespace filprove::cuda
