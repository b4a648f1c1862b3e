// The daemon without its protocols. A door turns its own messages into these calls, and decides nothing.
//
//   door → Service → JobTable → filecoin::Engine
//             │          └────→ Journal → log, metrics, history, trace, replay files
//             └────→ Drain → doors
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "filecoin/engine.hpp"
#include "service/drain.hpp"
#include "service/job_table.hpp"
#include "service/journal.hpp"

namespace filprove::service {

struct Options {
  filecoin::EngineOptions engine;
  JobTable::Limits limits;
  Journal::Options journal;
  std::vector<filecoin::CircuitId> preload;  // besides each WinningPoSt key that has a file
};

// Any thread may call any method. Destroying it cancels every job; its doors must have ended their calls by then.
class Service {
 public:
  Service(const Options& options, machine::Hardware hardware);  // keys load in the background

  // A door takes a ticket as soon as a call has arrived, before it spends time on it.
  Drain::Ticket enter() { return drain_.enter(); }

  // Each starts or joins a job, and returns its id. Otherwise the caller is refused: at once if the queue is full, and
  // at the end of a drain that began before the ticket. A PoSt is never refused. They hash the request.
  //
  // prove() delivers the result to the caller. submit() leaves it for JobTable::await().
  std::optional<std::string> prove(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller);
  std::optional<std::string> submit(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller);

  // Returns when it owes nobody an answer and the doors are shut. Until then it still proves new PoSts.
  void drain(const std::vector<Door*>& doors) { drain_.run(doors); }
  bool is_draining() const { return drain_.has_begun(); }

  // In Prometheus's format. It asks the cards for their free memory, and so may wait.
  std::string metrics_text();

  filecoin::Engine& engine() { return engine_; }
  JobTable& jobs() { return jobs_; }
  Metrics& metrics() { return journal_.metrics(); }
  const History& history() const { return journal_.history(); }

 private:
  void preload(std::vector<filecoin::CircuitId> circuits);
  std::optional<std::string> admit(Submission submission, const Drain::Ticket& ticket, const CallerPtr& caller,
                                   bool waits);

  // Each may be called by those below it, and so must outlast them.
  Drain drain_;
  Journal journal_;
  JobTable jobs_;
  filecoin::Engine engine_;
};

}  // namespace filprove::service
