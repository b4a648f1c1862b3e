// Tells a card that hangs from one that is slow. Retiring a sound card costs more than noticing a bad one late, so each
// limit is many times what the slowest supported machine should need.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "filecoin/engine.hpp"

namespace filprove::service {

class Watchdog {
 public:
  struct Options {
    std::optional<std::chrono::milliseconds> step_timeout;  // in place of step_limit(); zero turns the watchdog off
    bool on_cpu = false;
    std::chrono::milliseconds eviction_min_idle{};
  };
  explicit Watchdog(const Options& options) : options_(options) {}

  // In seconds: 30, and 1 for each million rows, on a card. Points that are read from the file add the time of a slow
  // disk.
  static double step_limit(uint64_t rows, uint64_t reread_bytes, bool on_cpu);

  struct Look {
    double seconds = 0;  // since the last
    bool is_draining = false;
  };

  // The cards to give up, by ordinal, each with the cause.
  std::map<int, std::string> look(const filecoin::Status& status, const Look& look);

 private:
  double limit_for(uint64_t rows, uint64_t reread_bytes) const;

  const Options options_;
  std::map<std::string, double> ages_;  // of all that was under way at the last look, since it last moved
  bool has_given_up_ = false;
};

}  // namespace filprove::service
