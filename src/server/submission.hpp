#pragma once

#include <memory>
#include <string>

#include "engine/outcome.hpp"
#include "filecoin/request.hpp"

namespace filprove::server {

// A request, and where it came from.
struct Submission {
  std::shared_ptr<const filecoin::Request> request;
  engine::Priority priority{};
  std::string label;  // the start of its request_id: the caller's own text, and not unique
  std::string peer;
  uint64_t bytes = 0;  // on the wire
};

}  // namespace filprove::server
