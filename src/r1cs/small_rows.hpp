// A row is small if its A z and B z are tiny integers, whatever the witness. Nearly all rows of SHA-256 are.
#pragma once

#include <optional>
#include <vector>

#include "r1cs/circuit.hpp"

namespace filprove::r1cs {

// Empty unless it is from kLeastSmallValue to kMostSmallValue.
std::optional<int> small_integer(const Fr& value);

// The rows of a section's block that are not small, in order.
std::vector<uint32_t> wide_rows(const Section& section, const Mask& wide_variables);

}  // namespace filprove::r1cs
