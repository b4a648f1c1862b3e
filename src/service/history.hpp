// The jobs that have ended lately, for the page.
#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "filecoin/engine.hpp"

namespace filprove::service {

// Any thread may call any method.
class History {
 public:
  static constexpr size_t kJobs = 200, kFailures = 20, kChores = 50;

  struct Entry {
    std::string job_id, label;
    filecoin::Kind kind{};
    std::optional<engine::Failure> failure;
    engine::Timings timings;

    uint64_t miner = 0;
    std::string sectors;  // "7", or "1-5,9"
    bool sold = false;
    std::filesystem::path replay;  // where its request is kept, for a while
    engine::JobId serial = 0;      // tells chores apart, whose job_id only says what they are
  };
  using Entries = std::vector<std::shared_ptr<const Entry>>;  // the oldest first

  void add(Entry entry);

  // Work that is nobody's job. Its entry has that name for an id, and the circuit's for a label.
  enum class Chore { preload, rehearsal };
  void add(Chore chore, filecoin::CircuitId circuit, const engine::Outcome& outcome);

  Entries jobs() const;
  Entries failures() const;  // without cancelled jobs, and however many good ones have come since
  Entries chores() const;

 private:
  mutable std::mutex mutex_;
  std::deque<Entries::value_type> jobs_, failures_, chores_;
};

}  // namespace filprove::service
