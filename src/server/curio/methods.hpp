// The eight methods of proving.proto, as calls of the service.
#pragma once

#include "base/thread_pool.hpp"
#include "server/curio/call.hpp"
#include "service/service.hpp"

namespace filprove::server {

class Methods {
 public:
  explicit Methods(service::Service& service) : service_(service) {}

  // Never blocks or throws. A small request for a proof, as a WinningPoSt is, goes to the engine on the calling thread.
  // Large ones are parsed and hashed on threads of their own, and whatever might wait runs on yet others.
  void handle(Method method, const CallPtr& call);

 private:
  using Ticket = service::Drain::Ticket;

  void run(Method method, const CallPtr& call, const Ticket& ticket);
  void dispatch(Method method, const CallPtr& call, const Ticket& ticket);

  void submit_proof(const CallPtr& call, const Ticket& ticket);
  void await_proof(const CallPtr& call);
  void prove(const CallPtr& call, const Ticket& ticket);
  void cancel_proof(Call& call);
  void get_metrics(Call& call);
  void preload_srs(const CallPtr& call, const Ticket& ticket);
  void evict_srs(Call& call);

  service::Service& service_;
  ThreadPool large_calls_{2};
  ThreadPool reports_{1}, evictions_{1};
};

}  // namespace filprove::server
