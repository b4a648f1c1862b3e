// Arithmetic on field elements, one row each.
#pragma once

#include <span>
#include <vector>

#include "gadgets/bits.hpp"

namespace filprove::gadgets {

// An aux variable, and an input that equals it.
Num alloc_public(Builder& b, const Fr& value);

std::vector<Num> alloc_all(Builder& b, std::span<const Fr> values);

// The row x·1 = y. Returns whether it holds, for Builder::require.
[[nodiscard]] bool equal(Builder& b, const Num& x, const Num& y);

Num add(Builder& b, std::span<const Num> terms);
Num multiply(Builder& b, const Num& x, const Num& y);
Num multiply(Builder& b, const Num& x, Bit y);

// condition ? x : y
Num pick(Builder& b, Bit condition, const Num& x, const Num& y);

// choices[index], of 2^bits choices. It takes a row for each choice but one.
Num select(Builder& b, std::span<const Bit> index, std::vector<Num> choices);

}  // namespace filprove::gadgets
