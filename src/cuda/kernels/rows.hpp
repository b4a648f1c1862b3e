// A z and B z, from a block's matrices.
#pragma once

#include <cuda_runtime.h>

#include "cuda/layout.hpp"
#include "r1cs/column.hpp"

namespace filprove::cuda {

struct MatrixView {
  const uint32_t* row_starts;
  const r1cs::Term* terms;
};

// An r1cs::Section in device memory.
struct SectionView {
  MatrixView a, b;
  const Scalar* coefficients;
  const uint32_t* imports;
  uint32_t copies;
  uint32_t rows, import_count, inputs, aux;  // of one copy
  uint32_t first_row, first_input, first_aux;
};

// Vectors of 2^log2 rows. Those that are not wanted are null.
struct RowVectors {
  uint32_t log2;
  Scalar* a = nullptr;
  Scalar* b = nullptr;
  Scalar* product = nullptr;

  // In place of those, for a derived key: cross = (a − o)∘db + b∘da, where a null vector counts as zero. It may
  // overwrite either.
  Scalar* cross = nullptr;
  const Scalar *da = nullptr, *db = nullptr;
};

void evaluate_rows(cudaStream_t stream, const SectionView& section, MaskView wide, WitnessView witness, RowVectors out);

// Writes zeros from that row on, but not to `cross`: a derived key has no points there.
void pad_rows(cudaStream_t stream, uint32_t first_row, RowVectors out);

}  // namespace filprove::cuda
