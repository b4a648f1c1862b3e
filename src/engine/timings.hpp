// Where a job's time went. This one record feeds the reply, the metrics, the log and the trace.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"

namespace filprove::engine {

enum class Stage {
  decode,    // parse and check the request; build its circuit, the first time
  witness,   // one partition's
  key,       // the job's share of the time in which its key was loading
  quotient,  // a step on a lane: H
  sums,      // a step on a lane: L, A, B1 and B2
  verify,    // blind, serialise and check one proof
};
inline constexpr std::array kStages{Stage::decode,   Stage::witness, Stage::key,
                                    Stage::quotient, Stage::sums,    Stage::verify};

constexpr std::string_view name(Stage stage) {
  return std::array{"decode", "witness", "key", "quotient", "sums", "verify"}[size_t(stage)];
}

// Partitions that share a step share its time too: they get equal parts of it, one after another.
struct Span {
  Stage stage;
  std::optional<uint32_t> partition;  // empty for decode and key
  std::string lane;                   // empty for work on the host's pools
  Clock::time_point start, end;

  double seconds() const { return seconds_between(start, end); }
};

struct Timings {
  Clock::time_point submitted, ended;
  std::vector<Span> spans;  // a partition that was computed again has its stages twice

  double total_seconds() const { return seconds_between(submitted, ended); }

  // The sum of a stage's spans, for the job or for one partition.
  double seconds(Stage stage, std::optional<uint32_t> partition = {}) const;

  // The time that no span covers.
  double waiting_seconds() const;
};

}  // namespace filprove::engine
