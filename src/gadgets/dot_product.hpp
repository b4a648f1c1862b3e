#pragma once

#include <cstddef>
#include <span>

#include "math/fr.hpp"

namespace filprove::gadgets {

// Σ x_i·y_i over the at most 15 elements of y, with one Montgomery reduction for the whole sum: 16n + 20 limb products
// where separate multiplications take 36n. Poseidon is mostly this.
Fr dot_product(const Fr* x, std::span<const Fr> y);

}  // namespace filprove::gadgets
