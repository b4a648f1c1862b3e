// A line that a Damocles worker writes to one of its processors: {"id": 7, "task": TASK}.
#pragma once

#include "base/thread_pool.hpp"
#include "filecoin/request.hpp"

namespace filprove::filecoin {

// These fail with Fault::input, in words about "it".
uint64_t damocles_id(Bytes& line);
Request damocles_request(Kind kind, Bytes line, ThreadPool& pool);

}  // namespace filprove::filecoin
