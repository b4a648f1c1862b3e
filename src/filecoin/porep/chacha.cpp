#include "filecoin/porep/chacha.hpp"

#include <bit>
#include <cstring>

namespace filprove::filecoin::porep {
namespace {

void quarter_round(uint32_t& a, uint32_t& b, uint32_t& c, uint32_t& d) {
  d = std::rotl(d ^ (a += b), 16);
  b = std::rotl(b ^ (c += d), 12);
  d = std::rotl(d ^ (a += b), 8);
  b = std::rotl(b ^ (c += d), 7);
}

std::array<uint8_t, 64> block(const ChaCha& stream, uint32_t counter) {
  std::array<uint32_t, 16> start;
  std::memcpy(&start[0], "expand 32-byte k", 16);  // NOLINT(bugprone-not-null-terminated-result)
  std::memcpy(&start[4], stream.key.data(), stream.key.size());
  start[12] = counter;
  std::memcpy(&start[13], stream.nonce.data(), stream.nonce.size());

  std::array<uint32_t, 16> x = start;
  for (unsigned round = 0; round < stream.rounds; ++round) {
    const unsigned slant = round % 2;  // columns, then diagonals
    for (unsigned i = 0; i < 4; ++i) {
      quarter_round(x[i], x[4 + (i + slant) % 4], x[8 + (i + 2 * slant) % 4], x[12 + (i + 3 * slant) % 4]);
    }
  }
  for (size_t i = 0; i < x.size(); ++i) x[i] += start[i];
  return std::bit_cast<std::array<uint8_t, 64>>(x);
}

}  // namespace

Bytes ChaCha::read(uint64_t offset, size_t count) const {
  Bytes bytes(count);
  std::array<uint8_t, 64> current{};
  for (size_t i = 0; i < count; ++i, ++offset) {
    if (i == 0 || offset % 64 == 0) current = block(*this, uint32_t(offset / 64));
    bytes[i] = current[offset % 64];
  }
  return bytes;
}

}  // namespace filprove::filecoin::porep
