#include "base/hash.hpp"

#include <openssl/evp.h>

#include <algorithm>

#include "base/error.hpp"

namespace filprove {
namespace {

void check(int status) {
  if (status != 1) fail(Fault::system, "OpenSSL could not compute a digest");
}

}  // namespace

// Each algorithm is fetched once: the fetch takes a lock and costs more than a short digest.
Hasher Hasher::sha256() {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return Hasher(algorithm);
}

Hasher Hasher::blake2b512() {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "BLAKE2B-512", nullptr);
  return Hasher(algorithm);
}

Hasher::Hasher(const void* algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check(context_ ? EVP_DigestInit_ex(context_.get(), static_cast<const EVP_MD*>(algorithm), nullptr) : 0);
}

Hasher& Hasher::update(ByteView bytes) {
  check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
  return *this;
}

Bytes Hasher::finish() {
  Bytes digest(EVP_MD_CTX_get_size(context_.get()));
  check(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr));
  return digest;
}

Bytes32 sha256(std::initializer_list<ByteView> parts) {
  Hasher hasher = Hasher::sha256();
  for (const ByteView part : parts) hasher.update(part);
  Bytes32 digest;
  std::ranges::copy(hasher.finish(), digest.begin());
  return digest;
}

}  // namespace filprove
