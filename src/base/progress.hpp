#pragma once

#include <cstdint>
#include <functional>

namespace filprove {

// Hears how far a long task has come. Calls may come from any thread, one at a time. It may be empty, and it may
// throw to stop the task.
using Progress = std::function<void(uint64_t done, uint64_t total)>;

}  // namespace filprove
