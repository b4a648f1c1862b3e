// One HTTP GET of a file's tail. The library, libcurl, stays behind this header.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/bytes.hpp"

namespace filprove::cli {

struct HttpBody {
  uint64_t offset = 0;                // in the file, of its next byte. A server that ignores Range begins at 0
  std::optional<uint64_t> file_size;  // if the server tells it
};

struct HttpResult {
  long status = 0;    // of the last reply; 0 if none came
  std::string fault;  // empty if a 200 or 206 was read to its end
  HttpBody body;
};

// Asks for the bytes from `offset` on, follows redirects, and gives up once less than 1 KiB a second has come for
// `patience`. `receive` gets the pieces of a 200 or 206 in order. What it throws ends the transfer, and is thrown
// again.
HttpResult http_get(const std::string& url, uint64_t offset, std::chrono::seconds patience,
                    const std::function<void(const HttpBody& at, ByteView piece)>& receive);

}  // namespace filprove::cli
