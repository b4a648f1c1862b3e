// Runs the self-tests that readiness.hpp asks for, as jobs of the engine's.
//
// A routine one has the lowest priority, takes no key out of RAM, and runs only while the daemon is idle: one in each
// gap between jobs would push their key off the GPU. One that must settle a doubt runs on a busy daemon too.
#pragma once

#include <map>
#include <mutex>

#include "service/journal.hpp"
#include "service/readiness_monitor.hpp"

namespace filprove::service {

// The engine must end before this object does.
class SelfTests {
 public:
  SelfTests(filecoin::Engine& engine, ReadinessMonitor& monitor, Journal& journal, ReadClock now)
      : engine_(engine), monitor_(monitor), journal_(journal), now_(std::move(now)) {}

  void note_work();  // A job has come or ended. Any thread may call it.

  // Begins those that are due, which may take seconds. Returns the keys that earlier ones have pushed off their GPU.
  // One thread at a time may call it.
  std::vector<filecoin::CircuitId> tend(bool is_preloading);

 private:
  struct Running {
    engine::JobId job = 0;
    bool is_routine = false, is_interrupted = false;
  };

  bool may_begin(filecoin::CircuitId id, const Facts& facts, bool is_preloading) const;  // under the lock
  void end(filecoin::CircuitId id, const std::string& stamp, const filecoin::Outcome& outcome);
  void report(filecoin::CircuitId id, const std::string& stamp, const SelfTest& test);

  filecoin::Engine& engine_;
  ReadinessMonitor& monitor_;
  Journal& journal_;
  const ReadClock now_;

  std::mutex mutex_;
  std::map<filecoin::CircuitId, Running> running_;
  std::optional<Clock::time_point> last_work_;
  std::set<filecoin::CircuitId> loaded_before_;
};

}  // namespace filprove::service
