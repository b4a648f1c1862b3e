// Prometheus metrics: cuzk's, under its names, and ours.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "filecoin/engine.hpp"
#include "service/held_call.hpp"
#include "service/readiness.hpp"

namespace filprove::service {

// Those that `bench --server` reads.
inline constexpr std::string_view kBusySeconds = "filprove_card_busy_seconds_total";
inline constexpr std::string_view kBusBytes = "filprove_lane_bus_bytes_total";
inline constexpr std::string_view kCpuSeconds = "process_cpu_seconds_total";
inline constexpr std::string_view kPeakResidentBytes = "filprove_peak_resident_bytes";
inline constexpr std::string_view kMemoryBytes = "filprove_memory_bytes";

// Any thread may call any method.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void count(filecoin::Kind kind, const filecoin::Outcome& outcome, bool sold = false);
  void count_full_queue();
  void count_refused_connection();

  // For a door that fetches the vanilla proofs of a PoSt. Neither becomes a job.
  void count_skipped_sectors(size_t sectors);
  void count_failed_read();

  void note_token(const std::string& miner, bool is_refused);

  uint64_t completed() const;
  uint64_t completed(filecoin::Kind kind) const;
  uint64_t failed() const;  // not those that were cancelled
  uint64_t failed(filecoin::Kind kind) const;
  double uptime_seconds() const;

  struct ServiceStatus {
    uint64_t queued_bytes = 0;
    bool draining = false;
    std::shared_ptr<const Readiness> readiness;
    CountByKind held_calls{};
    unsigned restarts = 0;
  };
  std::string text(const filecoin::Status& status, const ServiceStatus& service);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

uint64_t resident_bytes();  // of this process

// A kind's label as cuzk's status spells it, over gRPC and in JSON: "porep-c2".
std::string status_name(filecoin::Kind kind);

// The values of a metric's series in Metrics::text(), of those whose labels hold `label`, such as `use="keys"`.
std::vector<double> samples(std::string_view text, std::string_view metric, std::string_view label = "");

}  // namespace filprove::service
