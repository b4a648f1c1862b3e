// Kernels that repeat one operation in registers, so that memory has no part in their time.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace filprove::cuda {

enum class Operation { word_product, fr_product, fp_product, g1_addition, g2_addition };

inline constexpr uint32_t kOperandWords = 1024;

// Each thread takes its operands from kOperandWords random words, and has a word of `results` to itself. Returns how
// many operations all of them do.
uint64_t repeat(cudaStream_t stream, Operation operation, uint32_t threads, const uint32_t* operands,
                uint32_t* results);

}  // namespace filprove::cuda
