#include "server/lotus/messages.hpp"

#include <openssl/rand.h>

#include "base/error.hpp"

namespace filprove::server::lotus {

// RFC 9562's version 4.
std::string new_uuid() {
  std::array<uint8_t, 16> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) fail(Fault::system, "the system gives no random numbers");
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  std::string text = to_hex(bytes);
  for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, "-");
  return text;
}

}  // namespace filprove::server::lotus
