// The last stage of a derivation: for each variable j, the point
//
//   l_j + Σ_M Σ_i M[i][j]·P_i          where an input's l_j is infinity
//
// over some of the circuit's matrices M, each with its own points P. It takes one product and one addition for each
// nonzero entry of those, and holds one copy of a block at a time.
#pragma once

#include "derive/group_fft.hpp"
#include "derive/point_file.hpp"
#include "groth16/key_source.hpp"

namespace filprove::derive {

using Matrices = std::vector<r1cs::Matrix r1cs::Block::*>;

struct FoldInput {
  const r1cs::Circuit& circuit;
  const groth16::KeySource& official;
  Matrices matrices;
  std::vector<PointFile> points;  // for each of those
};

// Writes variable j's point to place rows + j.
void fold(const FoldInput& input, const PointOutput& output, groth16::GroupArithmetic& arithmetic, ThreadPool& pool,
          const Advance& advance);

uint64_t fold_products(const r1cs::Circuit& circuit, const Matrices& matrices);
uint64_t fold_host_bytes(const r1cs::Circuit& circuit, const Matrices& matrices);

// Reads points of an official list, and throws Fault::key for one that is not on the curve.
void read_checked(const groth16::KeySource& official, groth16::List list, uint64_t first, std::span<EncodedPoint> out,
                  ThreadPool& pool);

}  // namespace filprove::derive
