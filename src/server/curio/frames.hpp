// What a server sends on an HTTP/2 connection, with a GOAWAY of ours among gRPC's frames.
//
// A drain must tell clients to leave, and yet serve the calls that are on their way. gRPC has no call for that:
// Shutdown() fails every call whose request has not fully arrived, and a maximum age for connections would have clients
// reconnect all day. So we send the notice ourselves.
#pragma once

#include <string>
#include <string_view>

namespace filprove::server {

// Bytes pass through it unchanged, but only as whole frames. So whatever it has given out ends where a GOAWAY may
// stand (RFC 9113): after the server's first frame, between two frames, and outside a header block.
class OutgoingFrames {
 public:
  // Each returns the bytes to send next, which may be none.
  std::string add(std::string_view bytes);  // gRPC's, cut anywhere
  std::string add_go_away();                // every stream so far will be served, but open no more

 private:
  std::string go_away_if_due();

  std::string unfinished_;  // the start of a frame or a header block
  bool has_begun_ = false;
  bool owes_go_away_ = false;
};

}  // namespace filprove::server
