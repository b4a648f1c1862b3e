// Points on their way from and to a key file, where each is its big-endian coordinates.
#pragma once

#include <cuda_runtime.h>

#include "cuda/layout.hpp"

namespace filprove::cuda {

// A table of a generator's multiples has, for each window, those by 1 to kMultiples times 2^(kWidth·window).
struct GeneratorTable {
  static constexpr uint32_t kWidth = 16, kWindows = 256 / kWidth, kMultiples = 1U << (kWidth - 1);
};

template <int D>
struct KeyPoints {
  // Decodes in place. Sets `bad` to the index of a point that is malformed or off the curve, if there is one.
  static void decode(cudaStream_t stream, StoredAffine<D>* points, uint32_t count, uint32_t* bad);

  static void encode(cudaStream_t stream, const StoredXyzz<D>* points, uint32_t count, StoredAffine<D>* encoded);

  // The same points as decoding those would give.
  static void make_affine(cudaStream_t stream, const StoredXyzz<D>* points, uint32_t count, StoredAffine<D>* out);
  static void widen(cudaStream_t stream, const StoredAffine<D>* points, uint32_t count, StoredXyzz<D>* out);

  // Writes each scalar's multiple of the table's generator, encoded. `scratch` has room for `count` points.
  static void generate(cudaStream_t stream, const StoredAffine<D>* table, const Scalar* scalars, uint32_t count,
                       StoredXyzz<D>* scratch, StoredAffine<D>* encoded);
};

}  // namespace filprove::cuda
