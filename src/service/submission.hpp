#pragma once

#include <fmt/format.h>

#include <memory>
#include <string>

#include "filecoin/engine.hpp"
#include "filecoin/request.hpp"
#include "service/readiness.hpp"

namespace filprove::service {

// A request, and where it came from.
struct Submission {
  std::shared_ptr<const filecoin::Request> request;
  engine::Priority priority{};
  std::string label;  // the caller's own text, such as the start of a request_id. It is not unique
  std::string peer;
  uint64_t bytes = 0;     // on the wire
  bool is_retry = false;  // the daemon's own, after a passing failure
  std::string job_id;     // of a held call's first try. The later ones have it too

  // At its kind's usual priority.
  static Submission of(filecoin::Request request, std::string label, std::string peer) {
    Submission made{
        .priority = filecoin::default_priority(request.kind), .label = std::move(label), .peer = std::move(peer)};
    for (const Bytes& proof : request.vanilla) made.bytes += proof.size();
    made.request = std::make_shared<const filecoin::Request>(std::move(request));
    return made;
  }

  std::string origin() const { return fmt::format("request={:?} peer={}", label, peer); }  // for the log

  // On Curio's Snark Market, and so for another provider.
  bool is_sold() const { return label.starts_with("ps-") && !is_post(request->kind); }
};

}  // namespace filprove::service
