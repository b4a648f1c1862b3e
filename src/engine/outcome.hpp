// How a job is named and ranked, and how it ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "engine/timings.hpp"
#include "filecoin/statement.hpp"

namespace filprove::engine {

using JobId = uint64_t;  // from 1, in order of arrival

// High and critical jobs have a deadline: they get threads of their own, and ignore Options::eviction_min_idle.
// A critical WinningPoSt has a lane of its own too.
enum class Priority { low, normal, high, critical };

constexpr Priority default_priority(filecoin::Kind kind) {
  if (kind == filecoin::Kind::winning_post) return Priority::critical;
  return kind == filecoin::Kind::window_post ? Priority::high : Priority::normal;
}

struct Failure {
  Fault fault = Fault::internal;  // Fault::cancelled after Engine::cancel
  std::string message;
  Stage stage = Stage::decode;
  std::string card;  // "gpu0 (NVIDIA H100 80GB HBM3)"; empty if no lane had a part in it
};

struct Outcome {
  JobId id = 0;
  std::optional<Failure> failure;
  Bytes proof;  // 192 verified bytes a partition; empty after a failure

  // Known once the request has been decoded.
  std::optional<filecoin::CircuitId> circuit;
  std::optional<filecoin::Statement> statement;

  Timings timings;
};

}  // namespace filprove::engine
