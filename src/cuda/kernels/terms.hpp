// From a sum's terms to keys.
#pragma once

#include <cuda_runtime.h>

#include "cuda/kernels/sort.hpp"
#include "groth16/plan.hpp"
#include "groth16/windows.hpp"

namespace filprove::cuda {

// A run of variables, and the points that one list of the key has for them. Those count from `first_point`.
struct Stretch {
  uint32_t begin, end;
  MaskView density;
  uint32_t first_point;
};

// For each term, the index of its scalar and of its point.
struct Picks {
  uint32_t* scalars;
  uint32_t* points;
};

// Picks the stretch's members of `terms`. `with_scalar` are the variables that have one.
void pick_terms(cudaStream_t stream, Stretch stretch, MaskView terms, MaskView with_scalar, Picks out);

// Each set has its own scalars for the same terms.
struct SetScalars {
  const Scalar* values[groth16::kMaxBatch];
  const uint32_t* index;  // by term

  constexpr const Scalar& of(uint32_t set, uint32_t term) const { return values[set][index[term]]; }
};

// How many places of each set's rows have a term.
struct SetSizes {
  uint32_t of[groth16::kMaxBatch];
};

// Fills the table with the terms' digits, the most significant window first.
void list_digits(cudaStream_t stream, const SetScalars& scalars, const SetSizes& sizes, groth16::Windows windows,
                 const KeyTable& table);

struct BatchBits {
  const uint64_t* bits[groth16::kMaxBatch];
  uint32_t count;
  const uint64_t* usual;  // null for zeros
};

// Writes a key for each point. Bit w of its bucket says that witness w differs there from the usual bits, and the point
// is negated if the usual bit is one.
void list_patterns(cudaStream_t stream, Stretch stretch, const BatchBits& batch, uint32_t* keys);

// The buckets of one window that lie on a ring, or on a spoke.
struct Line {
  uint32_t number;
  bool is_spoke;

  constexpr uint32_t first_ring() const { return number + 1 + (number + 2) % 3; }
  constexpr uint32_t size(groth16::Windows windows) const {
    if (number == 0 || number > windows.last_ring()) return 0;
    return is_spoke ? (windows.last_ring() + 3 - first_ring()) / 3 : (number + 1) / 3;
  }
  constexpr uint32_t bucket(uint32_t k) const {
    return is_spoke ? groth16::Windows::bucket(first_ring() + 3 * k, number) : groth16::Windows::bucket(number, 3 * k);
  }
};

// For each of `rows` windows, 2^line_bits runs for its rings and as many for its spokes. Their points are the buckets,
// which have that many coordinates.
Runs list_lines(cudaStream_t stream, groth16::Windows windows, uint32_t rows, uint32_t coordinates, Arena& arena);

}  // namespace filprove::cuda
