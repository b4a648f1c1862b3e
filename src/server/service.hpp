// The eight methods of proving.proto.
#pragma once

#include <string_view>

#include "base/thread_pool.hpp"
#include "engine/engine.hpp"
#include "server/call.hpp"
#include "server/drain.hpp"
#include "server/jobs.hpp"
#include "server/metrics.hpp"
#include "server/watch/observer.hpp"

namespace filprove::server {

class Service {
 public:
  Service(engine::Engine& engine, Jobs& jobs, Metrics& metrics, Drain& drain, const Observer& observer);

  // Never blocks or throws. A small request for a proof, as a WinningPoSt is, goes to the engine on the calling thread.
  // Large ones are parsed and hashed on threads of their own, and whatever might wait runs on yet another.
  void handle(std::string_view method, const CallPtr& call);

 private:
  using Method = void (Service::*)(const CallPtr&, const Drain::Ticket&);
  void run(Method method, const CallPtr& call, const Drain::Ticket& ticket);

  void submit_proof(const CallPtr& call, const Drain::Ticket& ticket);
  void await_proof(const CallPtr& call, const Drain::Ticket& ticket);
  void prove(const CallPtr& call, const Drain::Ticket& ticket);
  void cancel_proof(const CallPtr& call, const Drain::Ticket& ticket);
  void get_status(const CallPtr& call, const Drain::Ticket& ticket);
  void get_metrics(const CallPtr& call, const Drain::Ticket& ticket);
  void preload_srs(const CallPtr& call, const Drain::Ticket& ticket);
  void evict_srs(const CallPtr& call, const Drain::Ticket& ticket);

  // Deals with the call itself unless the verdict is Verdict::accepted.
  Jobs::Admission admit(Submission submission, const CallPtr& call, const Drain::Ticket& ticket,
                        const std::optional<Waiter>& waiter);

  engine::Engine& engine_;
  Jobs& jobs_;
  Metrics& metrics_;
  Drain& drain_;
  const Observer& observer_;
  ThreadPool parsers_{2};
  ThreadPool clerk_{1};
};

}  // namespace filprove::server
