// What a benchmark measured.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/bench/sample.hpp"

namespace filprove::cli {

struct Report {
  std::vector<Sample> samples;
  size_t concurrency = 1;
  double seconds = 0;  // from the first request to the last proof
  std::map<filecoin::CircuitId, double> key_seconds;

  std::string device, kernels;
  std::optional<double> busy_share;
  std::optional<double> cpu_seconds_per_proof;
  std::optional<uint64_t> bus_bytes_per_partition;
  std::optional<uint64_t> peak_ram, key_ram, peak_vram;

  // Keeps the peaks.
  void note(const Prover::Reading& reading);

  void print_text() const;
  void print_json() const;
};

}  // namespace filprove::cli
