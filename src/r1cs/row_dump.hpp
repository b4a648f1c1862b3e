// A circuit's rows as a stream, which conformance/ compares with the Rust library's. Numbers are little-endian u32s.
//
//   stream       "filprove rows 1\n", inputs, aux, rows, then each row, the closing ones included
//   row          its combinations in A, B and C
//   combination  a count, then that many terms in any order
//   term         an index into z, then the coefficient in 32 little-endian bytes
#pragma once

#include <iosfwd>

#include "r1cs/circuit.hpp"

namespace filprove::r1cs {

// Throws Fault::system if the stream fails.
void dump_rows(const Circuit& circuit, std::ostream& out);

}  // namespace filprove::r1cs
