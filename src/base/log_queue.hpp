// The log of a daemon, which must not wait for whoever reads it.
#pragma once

#include <cstdint>
#include <string_view>

namespace filprove::log {

// From now on a thread of the log's own writes the lines. One that finds the queue full is dropped and counted, and
// the log says how many once it flows again. Call it once, before another thread writes to the log.
void write_in_background();

uint64_t dropped_lines();

// Waits until the queue is empty, but for a second at most.
void flush();

// A line as it is, at any level and in any format.
void write_bare(std::string_view line);

}  // namespace filprove::log
