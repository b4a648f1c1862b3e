// The quotient under a derived key. Let D send the values of f on the domain to those of X·f′(X), and let o_a and o_b
// be fixed offsets. Then the key's list h is multiplied by
//
//   s = (a − o_a)∘Db + (b − o_b)∘Da   for the rows,   and z   for the inputs.
//
// That takes four transforms, and s is zero on every row that has its offsets' values. What it leaves out of H is
// linear in z, and the key holds it in l and in the inputs' points. docs/derived-key.md has the proof.
#pragma once

#include <cstdint>
#include <functional>

#include "base/thread_pool.hpp"
#include "r1cs/circuit.hpp"

namespace filprove::groth16 {

// Proofs are right for any offsets, if the key was derived for the same. So each choice is a version of the file's
// format, and none may change.
enum class Offsets : uint32_t {
  of_zero_bits = 1,   // (1, 0) on the rows of the shape (1 − x)·x, which have that whenever x = 0; else (0, 0)
  of_usual_bits = 2,  // the same, but a row that has only usual bits gets their values
};

// The first that gives a circuit all that the last does.
Offsets best_offsets(const r1cs::Circuit& circuit);

struct RowOffset {
  Fr a, b;
};
RowOffset row_offset(const r1cs::Block& block, size_t row, Offsets offsets);

// For each of the circuit's rows in [begin, end), from many threads.
void for_each_offset(const r1cs::Circuit& circuit, Offsets offsets, size_t begin, size_t end, ThreadPool& pool,
                     const std::function<void(size_t row, const RowOffset& offset)>& visit);

}  // namespace filprove::groth16
