#include "arithmetic.hpp"
#include "cuda/kernels/buckets.cuh"

namespace filprove::cuda {
namespace {

constexpr uint32_t kRounds = 256;
constexpr uint32_t kRows = 16, kRowProducts = 8;  // word products in one round

// Small enough for either field.
template <int N>
DEVICE Words<N> operand(const uint32_t* operands, uint32_t index) {
  Words<N> words;
  for (int i = 0; i < N; ++i) words[i] = operands[(thread_index() + index * N + i) % kOperandWords];
  words[N - 1] >>= 4;
  return words;
}

template <int N>
DEVICE uint32_t digest(const Words<N>& words) {
  uint32_t all = 0;
  for (int i = 0; i < N; ++i) all ^= words[i];
  return all;
}

// Nothing but IMAD.WIDE, in carry chains as the fields use it.
__global__ void multiply_words(const uint32_t* operands, uint32_t* results) {
  const auto a = operand<kRowProducts>(operands, 0);
  const auto b = operand<kRows>(operands, 1);
  Words<2 * kRowProducts> sum{};
#pragma unroll 1
  for (uint32_t round = 0; round < kRounds; ++round) {
#pragma unroll
    for (int row = 0; row < int{kRows}; ++row) {
      CarryChain chain;
#pragma unroll
      for (int i = 0; i < int{kRowProducts}; ++i) chain.multiply_add(sum[2 * i], sum[2 * i + 1], a[i], b[row]);
    }
  }
  results[thread_index()] = digest(sum);
}

template <class F>
__global__ void multiply_elements(const uint32_t* operands, uint32_t* results) {
  F product{operand<F::N>(operands, 0)};
  const F factor{operand<F::N>(operands, 1)};
#pragma unroll 1
  for (uint32_t round = 0; round < kRounds; ++round) product = product * factor;
  results[thread_index()] = digest(product.words);
}

// The formulas do not involve the curve's b, so any coordinates will do.
template <int D>
__global__ void __launch_bounds__(buckets::kThreads, buckets::kBlocksPerProcessor)
    add_points(const uint32_t* operands, uint32_t* results) {
  const auto element = [&](uint32_t index) { return Field<D>{operand<Fp::N>(operands, index)}; };
  XyzzPoint<D> sum{element(0), element(1), Field<D>::one(), Field<D>::one()};
  const AffinePoint<D> addend{element(2), element(3)};
#pragma unroll 1
  for (uint32_t round = 0; round < kRounds; ++round) sum += addend;
  results[thread_index()] = digest(sum.y.words);
}

template <auto kKernel>
uint64_t run(cudaStream_t stream, uint32_t threads, const uint32_t* operands, uint32_t* results) {
  launch<kKernel, buckets::kThreads>(threads, stream, operands, results);
  return uint64_t{threads} * kRounds;
}

}  // namespace

uint64_t repeat(cudaStream_t stream, Operation operation, uint32_t threads, const uint32_t* operands,
                uint32_t* results) {
  switch (operation) {
    case Operation::word_product:
      return run<multiply_words>(stream, threads, operands, results) * kRows * kRowProducts;
    case Operation::fr_product:
      return run<multiply_elements<Fr32>>(stream, threads, operands, results);
    case Operation::fp_product:
      return run<multiply_elements<Fp>>(stream, threads, operands, results);
    case Operation::g1_addition:
      return run<add_points<1>>(stream, threads, operands, results);
    case Operation::g2_addition:
      return run<add_points<2>>(stream, threads, operands, results) / 2;
  }
  return 0;
}

}  // namespace filprove::cuda
