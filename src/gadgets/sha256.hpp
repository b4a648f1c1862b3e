// SHA-256 as Filecoin uses it: the digest is read little-endian and cut to 254 bits, so that it is a field element.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

#include "gadgets/bits.hpp"

namespace filprove::gadgets {

// A byte of a message. Its low `variables` bits are consecutive variables from `first`; the others are constant.
struct Byte {
  uint8_t value = 0;
  uint8_t variables = 0;
  Variable first = Variable::one();
};

// Fills `bytes` with `bits`, least significant byte first, and with zeros past their end.
void write_bytes(const BitRun& bits, std::span<Byte> bytes);

// About 26,000 rows a block, fewer where bits are constant.
Num sha256(Builder& b, std::span<const Byte> message);

// The hash of two field elements, as in a binary Merkle tree.
Num sha256(Builder& b, const Num& left, const Num& right);

// The same function outside a circuit, on the concatenation of `parts`.
Fr sha256_to_field(std::initializer_list<ByteView> parts);

// The low 254 bits.
Fr truncate_digest(Fr::Limbs digest);

}  // namespace filprove::gadgets
