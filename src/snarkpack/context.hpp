// What an aggregate is bound to, beside its proofs.
#pragma once

#include "base/bytes.hpp"

namespace filprove::snarkpack {

// V2 also hashes the first round's cross terms, and what the last round leaves.
enum class Version { v1 = 1, v2 = 2 };

struct Context {
  Version version = Version::v2;
  Bytes32 digest{};  // It stands in the transcript for the public inputs, which are not hashed themselves.
};

}  // namespace filprove::snarkpack
