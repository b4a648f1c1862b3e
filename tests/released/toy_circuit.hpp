// The circuit of toy.derived, whose header holds its fingerprints. It knows the bits of a number, and its cube.
#pragma once

#include "r1cs/composer.hpp"

namespace filprove::test {

inline r1cs::Synthesis toy_circuit(uint8_t number) {
  return [number](r1cs::Composer& composer) {
    composer.once([number](r1cs::Builder& builder) {
      using r1cs::Row;
      using r1cs::Sum;
      const Fr x(number);
      const r1cs::Num cube = builder.input(x * x * x);
      const r1cs::Variable first_bit = builder.alloc_bits_unchecked(number, 8);
      const r1cs::Num square = builder.alloc(x * x);
      Sum packed;
      for (uint32_t i = 0; i < 8; ++i) {
        const r1cs::Variable bit = first_bit.after(i);
        builder.enforce([&] { return Row{Sum(Fr::one()) - bit, bit, {}}; });
        packed.add(bit, Fr(uint64_t{1} << i));
      }
      builder.enforce([&] { return Row{packed, packed, square}; });
      builder.enforce([&] { return Row{square, packed, cube}; });
    });
  };
}

}  // namespace filprove::test
