#pragma once

#include "base/bit_vector.hpp"
#include "r1cs/circuit.hpp"

namespace filprove::groth16 {

// The vector o of derived.hpp: a bit for each of a circuit's rows.
BitVector offset_rows(const r1cs::Circuit& circuit);

}  // namespace filprove::groth16
