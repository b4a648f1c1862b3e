// Standard base64 with padding, over OpenSSL, in parallel.
#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.hpp"
#include "base/thread_pool.hpp"

namespace filprove::filecoin::porep {

void append_base64(Bytes& out, ByteView bytes, ThreadPool& pool);

// `out` has room for three quarters of the text's size. Returns how many bytes there are, or nothing if it is not
// base64.
std::optional<size_t> decode_base64(std::string_view text, char* out, ThreadPool& pool);

}  // namespace filprove::filecoin::porep
