// A plain connection for gRPC, on which we do the reading and writing, so that we can send HTTP/2's GOAWAY ourselves.
//
// A restart must lose no PoSt. So a drain tells each client to make its next call on a new connection, and still serves
// the calls that cross that notice. gRPC has no call for this. Its Shutdown() finishes an upload that has begun, but
// cancels a call that begins just after it, and grpc-go does not send that call again. Against a client that called
// without a pause, 51 to 63 of 100 shutdowns lost a call (gRPC 1.83), and a WinningPoSt has one attempt.
//
// The notice must not land inside a frame, so it cannot be written beside gRPC's own endpoint, and no public header
// makes one that we could wrap. Here it goes between two of gRPC's writes, each of which is whole frames. A test holds
// gRPC to that.
#pragma once

#include <grpc/event_engine/event_engine.h>

#include <functional>
#include <memory>

#include "base/file.hpp"

namespace filprove::server {

struct PlainEndpoint {
  explicit PlainEndpoint(File socket);  // a connected one, which does not block

  std::unique_ptr<grpc_event_engine::experimental::EventEngine::Endpoint> for_grpc;

  // Queues the notice ahead of all that gRPC writes later, but for its first frame. It does not wait, and does nothing
  // once the connection has ended.
  std::function<void()> send_go_away;
};

}  // namespace filprove::server
