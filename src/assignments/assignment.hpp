// What bellperson's synthesis makes of one circuit, 32 bytes a value, and its conversion to what a Backend takes.
#pragma once

#include <span>

#include "base/thread_pool.hpp"
#include "groth16/backend.hpp"

namespace filprove::assignments {

// Views of the caller's memory. A bitmap has a bit for each of its variables, and anything past them.
struct Assignment {
  groth16::RowValues rows;
  std::span<const Fr> inputs, aux;  // the constant one first
  std::span<const uint64_t> inputs_in_b, aux_in_a, aux_in_b;
};

using Batch = std::span<const Assignment>;

// Bytes from outside need not keep Fr's promise to be below the modulus.
bool is_reduced(const Fr& value);

// The outline that all share. Fails with Fault::input if they do not, or if their inputs make no sense.
r1cs::Outline outline_of(Batch batch);

// Adds the aux variables that are neither 0 nor 1 in some assignment.
void mark_wide(Batch batch, BitVector& wide_aux, ThreadPool& pool);

// Resets `witness`, and fills it with the variables as bits and wide values. False if one outside its mask is more than
// a bit.
[[nodiscard]] bool split(const Assignment& assignment, r1cs::Witness& witness, ThreadPool& pool);

// Fails with Fault::input, and names the first row, unless a∘b = c in assignment k.
void require_satisfied(Batch batch, size_t k, ThreadPool& pool);

}  // namespace filprove::assignments
