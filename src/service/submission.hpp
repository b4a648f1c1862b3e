#pragma once

#include <fmt/format.h>

#include <memory>
#include <string>

#include "filecoin/engine.hpp"
#include "filecoin/request.hpp"

namespace filprove::service {

constexpr bool is_post(filecoin::Kind kind) {
  return kind == filecoin::Kind::window_post || kind == filecoin::Kind::winning_post;
}

// A request, and where it came from.
struct Submission {
  std::shared_ptr<const filecoin::Request> request;
  engine::Priority priority{};
  std::string label;  // the caller's own text, such as the start of a request_id. It is not unique
  std::string peer;
  uint64_t bytes = 0;     // on the wire
  bool is_retry = false;  // the daemon's own, of a call that it holds

  std::string origin() const { return fmt::format("request={:?} peer={}", label, peer); }  // for the log

  // On Curio's Snark Market, and so for another provider.
  bool is_sold() const { return label.starts_with("ps-") && !is_post(request->kind); }
};

}  // namespace filprove::service
