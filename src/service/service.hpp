// The daemon without its protocols. A door turns its own messages into these calls, and decides nothing.
//
//   door → Service → JobTable → filecoin::Engine ← Rehearsals, Watchdog
//             │          └────→ Journal → log, metrics, history, trace, replay files
//             ├────→ WaitingLine, Retries: the calls that are held
//             ├────→ Lookout → Readiness → doors
//             └────→ Drain → doors
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "filecoin/engine.hpp"
#include "service/drain.hpp"
#include "service/job_table.hpp"
#include "service/journal.hpp"
#include "service/lookout.hpp"
#include "service/rehearsals.hpp"
#include "service/retries.hpp"
#include "service/ticker.hpp"
#include "service/waiting_line.hpp"
#include "service/watchdog.hpp"

namespace filprove::service {

struct Options {
  filecoin::EngineOptions engine;
  JobTable::Limits limits;
  Journal::Options journal;
  std::vector<filecoin::CircuitId> preload;  // besides each WinningPoSt key that has a file
  std::vector<filecoin::CircuitId> required;
  engine::Priority market_priority = engine::Priority::critical;  // the most that a sold proof gets

  std::chrono::milliseconds rehearsal_interval{0};                   // zero for none
  std::optional<std::chrono::milliseconds> step_timeout;             // as the watchdog's
  std::chrono::milliseconds reload_after = std::chrono::minutes(2);  // a key that has failed, and looks sound
  std::chrono::milliseconds look_every = std::chrono::seconds(1);

  unsigned restarts = 0;       // of the prover, by its supervisor
  ReadClock now = Clock::now;  // by which calls are held
};

// Any thread may call any method. Destroying it cancels every job; its doors must have ended their calls by then.
class Service {
 public:
  Service(const Options& options, machine::Hardware hardware);  // keys load in the background

  // A door takes a ticket as soon as a call has arrived, before it spends time on it.
  Drain::Ticket enter() { return drain_.enter(); }

  // Each starts or joins a job, and returns its id. Otherwise the caller is refused: at once if the queue is full, and
  // at the end of a drain that began before the ticket. A PoSt is served during a drain too. They hash the request.
  //
  // prove() delivers the result to the caller. submit() leaves it for JobTable::await().
  std::optional<std::string> prove(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller);
  std::optional<std::string> submit(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller);

  // As prove(), for a caller whose attempts are few. A full queue or a passing failure holds the call instead, until it
  // can be proved or its longest_hold() is over.
  void prove_or_hold(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller);
  bool has_call_to_hold(filecoin::Kind kind) const { return retries_.has_call(kind); }

  // As the engine's.
  engine::JobId preload(filecoin::CircuitId circuit, engine::Displace displace, filecoin::Completion done);

  // Returns when it owes nobody an answer and the doors are shut. Until then it still proves new PoSts.
  void drain(const std::vector<Door*>& doors) { drain_.run(doors); }
  bool is_draining() const { return drain_.has_begun(); }

  // At most about a second old. A door's subscription must end before the service does.
  std::shared_ptr<const Readiness> readiness() const { return lookout_.readiness(); }
  Lookout::Subscription follow_readiness(std::function<void(Fitness)> hear) {
    return lookout_.subscribe(std::move(hear));
  }

  // A door's own concerns, which replace those that it last reported on that subject. Readiness shows them.
  void report(const std::string& subject, std::vector<Concern> concerns);

  // Whether one of its threads may never return from a card or a disk. Then nor would the destructor.
  bool may_hang() const { return has_given_up_a_card_ || is_stuck_; }

  // In Prometheus's format. It asks the cards for their free memory, and so may wait.
  std::string metrics_text();

  filecoin::Engine& engine() { return engine_; }
  JobTable& jobs() { return jobs_; }
  Metrics& metrics() { return journal_.metrics(); }
  const History& history() const { return journal_.history(); }

 private:
  std::optional<std::string> admit(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller,
                                   bool waits, QueueSpace::Reservation reservation = nullptr);
  void admit(HeldCall call, const Drain::Ticket& ticket);
  void tend_held_calls();
  void preload_if_it_fits(filecoin::CircuitId circuit);
  void try_failed_keys_again();
  void watch_steps();
  void survey();
  void publish();

  const Options options_;
  std::atomic<bool> has_given_up_a_card_ = false, is_stuck_ = false;
  std::atomic<uint64_t> looks_since_survey_ = 0;
  std::map<filecoin::CircuitId, std::string> winning_keys_;  // the stamps of those that have been preloaded
  std::map<filecoin::CircuitId, std::string> usable_keys_;   // their stamps, at the last survey

  std::mutex reported_mutex_;
  std::map<std::string, std::vector<Concern>> reported_;

  // Each may be called by those below it, and so must outlast them.
  QueueSpace space_;
  Drain drain_;
  WaitingLine line_;
  Retries retries_;
  Journal journal_;
  Lookout lookout_;
  Watchdog watchdog_;
  Rehearsals rehearsals_;
  JobTable jobs_;
  filecoin::Engine engine_;
  std::optional<Ticker> tending_, watching_, surveying_;  // only the last waits for a card or a disk
};

}  // namespace filprove::service
