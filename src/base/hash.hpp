// SHA-256 and BLAKE2b-512, over OpenSSL.
#pragma once

#include <initializer_list>
#include <memory>

#include "base/bytes.hpp"

struct evp_md_ctx_st;

namespace filprove {

// The digest of the concatenation of `parts`.
Bytes32 sha256(std::initializer_list<ByteView> parts);

// A digest of data that arrives in pieces.
class Hasher {
 public:
  static Hasher sha256();
  static Hasher blake2b512();

  Hasher& update(ByteView bytes);
  Bytes finish();

 private:
  explicit Hasher(const void* algorithm);

  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace filprove
