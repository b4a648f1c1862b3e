// The last stage of a derivation: for each variable j, the point
//
//   l_j + Σ_i B[i][j]·V_i + Σ_i C[i][j]·U_i          where an input's l_j is infinity
//
// It takes one product and one addition for each nonzero entry of B and C, and holds one copy of a block at a time.
#pragma once

#include "derive/group_fft.hpp"
#include "derive/point_file.hpp"
#include "groth16/key_source.hpp"

namespace filprove::derive {

struct FoldInput {
  const r1cs::Circuit& circuit;
  const groth16::KeySource& official;
  const PointFile &v, &u;
};

// Writes variable j's point to place rows + j.
void fold(const FoldInput& input, const PointOutput& output, groth16::GroupArithmetic& arithmetic, ThreadPool& pool,
          const Advance& advance);

uint64_t fold_products(const r1cs::Circuit& circuit);
uint64_t fold_host_bytes(const r1cs::Circuit& circuit);

// Reads points of an official list, and throws Fault::key for one that is not on the curve.
void read_checked(const groth16::KeySource& official, groth16::List list, uint64_t first, std::span<EncodedPoint> out,
                  ThreadPool& pool);

}  // namespace filprove::derive
