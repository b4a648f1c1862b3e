// Each operation of the device's Fp and Fp2, by itself.
#pragma once

#include <cuda_runtime.h>

#include "cuda/layout.hpp"

namespace filprove::cuda {

template <int D>
struct FieldOperands {
  Coordinate<D> a, b;
};

// Fully reduced. `dot` is a·b + b·b, and `is_zero` is one or zero.
template <int D>
struct FieldResults {
  Coordinate<D> sum, difference, negative, product, square, dot, inverse, is_zero;
};

template <int D>
void apply_field_operations(cudaStream_t stream, const FieldOperands<D>* operands, uint32_t count,
                            FieldResults<D>* results);

}  // namespace filprove::cuda
