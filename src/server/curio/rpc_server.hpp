// gRPC, with its health and reflection services, on connections that someone else accepts.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "server/connections.hpp"
#include "server/curio/call.hpp"
#include "server/tls.hpp"

namespace filprove::server {

class RpcServer {
 public:
  // Hears each call of a method of proving.proto once all its bytes are here, still unparsed. It runs on a thread of
  // gRPC's, and so must not block or throw.
  using Handler = std::function<void(Method method, const CallPtr& call)>;

  // With `tls`, TCP speaks nothing else; with an authority in it, a client needs a certificate from that.
  RpcServer(const Handler& handler, const std::optional<Tls>& tls);
  ~RpcServer();  // Gives answers a moment to leave, and hangs up on all other calls.

  // Takes over the descriptor. Under TLS only gRPC can write, so such a client stays until this object ends.
  Connections::AskToLeave serve(int connection);

  void report_not_serving();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace filprove::server
