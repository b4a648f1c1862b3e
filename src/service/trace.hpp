// A waterfall of jobs in Chrome's trace format, which Perfetto opens.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "base/file.hpp"
#include "engine/timings.hpp"

namespace filprove::service {

// It has a track for each lane, and a group for each job with a track for each partition. The file is whole JSON after
// every job, so it can be opened while the daemon runs.
class Trace {
 public:
  explicit Trace(const std::filesystem::path& path);  // empties the file

  void add(const std::string& job_id, const std::string& label, const engine::Timings& timings);

 private:
  const Clock::time_point origin_ = Clock::now();
  File file_;

  std::mutex mutex_;
  uint64_t end_ = 0;  // of the last event in the file
  uint64_t next_number_ = 2;
  std::map<std::string, uint64_t> lane_tracks_;
};

}  // namespace filprove::service
