// Synthetic PoSts, which an idle daemon proves so that a bad key or card shows before a deadline does.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "filecoin/engine.hpp"
#include "service/readiness.hpp"

namespace filprove::service {

// Any thread may call make_way(), and one at a time tend(). The engine must end before this object does.
class Rehearsals {
 public:
  // Hears each that was not displaced, on any thread. One that was skipped beforehand has an empty outcome.
  using Report = std::function<void(filecoin::CircuitId, const Rehearsal&, const filecoin::Outcome&)>;

  // An interval of zero turns them off.
  Rehearsals(filecoin::Engine& engine, std::chrono::milliseconds interval, bool on_cpu, Report report)
      : engine_(engine), interval_(interval), on_cpu_(on_cpu), report_(std::move(report)) {}

  // Stops the one under way. None begins while a copy of the result lives. Nor does one while the engine has a job,
  // unless it has failed: until it passes, no PoSt comes that could show the fault to be gone.
  using Way = std::shared_ptr<void>;
  Way make_way();

  // Begins the next that is due, if the daemon is idle. `stamps` has the PoSt keys that can be used: one whose stamp is
  // new is due at once.
  void tend(const std::map<filecoin::CircuitId, std::string>& stamps);

 private:
  struct Turn {
    std::string stamp;
    Clock::time_point due;
    bool has_failed = false;  // and not passed since
  };

  std::optional<filecoin::CircuitId> next_due(const std::map<filecoin::CircuitId, std::string>& stamps);
  std::string reason_to_skip(filecoin::CircuitId id, const filecoin::Status& status) const;
  void restore_keys(const filecoin::Status& status);
  void end(filecoin::CircuitId id, const filecoin::Outcome& outcome);
  void wait_for_quiet();
  void put_off(Turn& turn) const;
  bool is_due(const Turn& turn) const;

  filecoin::Engine& engine_;
  const std::chrono::milliseconds interval_;
  const bool on_cpu_;
  const Report report_;
  ThreadPool pool_{1};

  std::mutex mutex_;
  std::map<filecoin::CircuitId, Turn> turns_;
  std::optional<engine::JobId> running_;
  bool is_displaced_ = false;
  std::atomic<size_t> ways_ = 0;
  Clock::time_point quiet_until_;

  // A load counts as a use, so restoring keys after every rehearsal could keep them on an idle card for ever.
  bool has_worked_ = true;
  std::vector<filecoin::CircuitId> loaded_before_;
};

}  // namespace filprove::service
