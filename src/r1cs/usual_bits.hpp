#pragma once

#include <functional>

#include "r1cs/builder.hpp"

namespace filprove::r1cs {

// Call it when a gadget has allocated everything from `start` on. `example` runs that gadget again, on the first or the
// second of two inputs, and the bits on which the two agree get that as their usual value. It does nothing unless `b`
// is recording.
void note_usual_bits(Builder& b, Position start, const std::function<void(Builder&, bool second)>& example);

}  // namespace filprove::r1cs
