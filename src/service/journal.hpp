// Where the end of a job is recorded: the log, the metrics, the history, the timing lines, the trace and the replay
// folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "service/history.hpp"
#include "service/metrics.hpp"
#include "service/replay.hpp"
#include "service/submission.hpp"
#include "service/trace.hpp"

namespace filprove::service {

class Journal {
 public:
  // CUZK_TIMING. Bare lines go to standard error at any log level, and would spoil a log in JSON.
  enum class TimingLines { none, bare, logged };

  struct Options {
    TimingLines timing_lines = TimingLines::none;
    std::optional<std::filesystem::path> trace;
    std::optional<std::filesystem::path> replay_folder;
    uint64_t replay_bytes = 0;  // 0 keeps none
  };

  explicit Journal(const Options& options);

  // Any thread may call it. It does not throw: a full disk must not cost a proof. Of a held call's passing failures it
  // keeps only the first.
  void record(const std::string& job_id, const Submission& submission, const filecoin::Outcome& outcome);

  // Only the page shows it.
  void record_chore(History::Chore chore, filecoin::CircuitId circuit, const engine::Outcome& outcome) {
    if (!outcome.timings.spans.empty()) history_.add(chore, circuit, outcome);
  }

  Metrics& metrics() { return metrics_; }
  const History& history() const { return history_; }

 private:
  const TimingLines timing_lines_;
  Metrics metrics_;
  History history_;
  std::optional<Trace> trace_;
  std::optional<ReplayFolder> replays_;
};

}  // namespace filprove::service
