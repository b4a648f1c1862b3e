// Standard base64 with padding, over OpenSSL, in parallel.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "base/thread_pool.hpp"

namespace filprove::filecoin {

void append_base64(Bytes& out, ByteView bytes, ThreadPool& pool);
std::string to_base64(ByteView bytes);  // on this thread

// The text may be broken into lines. Empty if it is not base64.
std::optional<Bytes> from_base64(std::string_view text, ThreadPool& pool);

}  // namespace filprove::filecoin
