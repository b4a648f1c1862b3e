// A z and B z, from a block's matrices. Small rows go into codes, and only wide rows into vectors.
#pragma once

#include <cuda_runtime.h>

#include "cuda/kernels/row_code.hpp"
#include "cuda/layout.hpp"
#include "r1cs/column.hpp"

namespace filprove::cuda {

struct MatrixView {
  const uint32_t* row_starts;
  const r1cs::Term* terms;
};

struct WideOffset {
  Scalar a, b;
};

// An r1cs::Section in device memory.
struct SectionView {
  MatrixView a, b;
  const Scalar* coefficients;
  const int8_t* small_coefficients;
  const uint32_t* imports;
  const uint32_t* wide_rows;

  // For each row, that it is wide, or else its offsets. Under an official key those are zero.
  const RowCode* offsets;
  const WideOffset* wide_offsets;  // null under an official key

  uint32_t copies;
  uint32_t rows, wide_row_count, import_count, inputs, aux;  // of one copy
  uint32_t first_row, first_input, first_aux;
};

void evaluate_small_rows(cudaStream_t stream, const SectionView& section, const uint64_t* bits, RowCode* codes);

// Vectors of 2^log2 rows. Those that are not wanted are null.
struct RowVectors {
  uint32_t log2;
  bool reversed = false;  // their order
  Scalar* a = nullptr;
  Scalar* b = nullptr;
  Scalar* product = nullptr;
  RowCode* codes = nullptr;  // to note which rows have a scalar
};

// The scalars of a derived key: out = (a − o_a)∘db + (b − o_b)∘da, where a null vector counts as zero. It may overwrite
// either, and leaves alone the small rows that have no scalar.
struct Cross {
  Scalar* out;
  const Scalar *da, *db;
};

void evaluate_wide_rows(cudaStream_t stream, const SectionView& section, MaskView wide, WitnessView witness,
                        RowVectors out);
void cross_wide_rows(cudaStream_t stream, const SectionView& section, MaskView wide, WitnessView witness, Cross cross);
void cross_small_rows(cudaStream_t stream, const SectionView& section, const RowCode* codes, Cross cross);

// A bit for each of `size` places: whether its row has a scalar, or it lies past the rows.
void mark_scalars(cudaStream_t stream, const RowCode* codes, uint32_t rows, uint32_t size, uint64_t* words);

}  // namespace filprove::cuda
