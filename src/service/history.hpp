// The jobs that have ended lately, for the page.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "filecoin/engine.hpp"

namespace filprove::service {

// Any thread may call any method.
class History {
 public:
  static constexpr size_t kJobs = 200, kFailures = 20;

  struct Entry {
    std::string job_id, label;
    filecoin::Kind kind{};
    std::optional<engine::Failure> failure;
    engine::Timings timings;
  };
  using Entries = std::vector<std::shared_ptr<const Entry>>;  // the oldest first

  void add(Entry entry);

  Entries jobs() const;
  Entries failures() const;  // without cancelled jobs, and however many good ones have come since

 private:
  mutable std::mutex mutex_;
  std::deque<Entries::value_type> jobs_, failures_;
};

}  // namespace filprove::service
