// A plain connection for gRPC, on which we do the reading and writing. All that gRPC sends passes through an
// OutgoingFrames, which is what makes our GOAWAY safe. gRPC's own endpoint for a descriptor cannot be wrapped, since no
// public header makes one.
#pragma once

#include <grpc/event_engine/event_engine.h>

#include <functional>
#include <memory>

#include "base/file.hpp"

namespace filprove::server {

struct PlainEndpoint {
  explicit PlainEndpoint(File socket);  // a connected one, which does not block

  std::unique_ptr<grpc_event_engine::experimental::EventEngine::Endpoint> for_grpc;

  // Queues the notice ahead of all that gRPC writes later. It does not wait, and does nothing once the connection has
  // ended.
  std::function<void()> send_go_away;
};

}  // namespace filprove::server
