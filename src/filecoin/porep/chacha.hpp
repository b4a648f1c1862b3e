// The ChaCha key stream of RFC 8439. The graph needs it with 8 rounds, which OpenSSL does not offer.
#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.hpp"

namespace filprove::filecoin::porep {

struct ChaCha {
  unsigned rounds;
  Bytes32 key;
  std::array<uint8_t, 12> nonce{};

  // Bytes `offset` to `offset + count` of the stream.
  Bytes read(uint64_t offset, size_t count) const;
};

}  // namespace filprove::filecoin::porep
