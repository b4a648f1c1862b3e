// The Poseidon hash of 2, 8 or 11 field elements, with Filecoin's parameters.
#pragma once

#include <span>

#include "gadgets/bits.hpp"

namespace filprove::gadgets {

// What the first element of the state says that the hash is for.
enum class Domain {
  merkle,      // 2^arity − 1: trees, columns and comm_r
  randomness,  // 2^40: SnapDeals' challenges and encoding
};

// 311, 505 or 598 rows, and as many wide variables.
Num poseidon(Builder& b, std::span<const Num> preimage, Domain domain = Domain::merkle);

// The same function outside a circuit.
Fr poseidon(std::span<const Fr> preimage, Domain domain = Domain::merkle);

}  // namespace filprove::gadgets
