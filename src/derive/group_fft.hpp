// The Fourier transform of a vector of points. The vector stays in RAM, and visits the arithmetic in pieces.
//
// It counts as (n/2)·log₂ n products of a point and a scalar. A call does as many levels as its capacity allows, so 2²⁷
// points cross the bus twice.
#pragma once

#include <functional>

#include "base/thread_pool.hpp"
#include "groth16/group_arithmetic.hpp"

namespace filprove::derive {

// Hears how many more products have been done. It may throw to stop the work.
using Advance = std::function<void(uint64_t products)>;

// points[i] ← Σ_j root^(ij)·points[j], where the root's order is the number of points, a power of two.
void transform(std::span<groth16::EncodedPoint> points, const Fr& root, groth16::GroupArithmetic& arithmetic,
               ThreadPool& pool, const Advance& advance);

constexpr uint64_t transform_products(unsigned log2) { return (uint64_t{log2} << log2) / 2; }

}  // namespace filprove::derive
