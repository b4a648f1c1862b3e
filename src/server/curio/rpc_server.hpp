// gRPC, with its health and reflection services, on connections that someone else accepts.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "server/connections.hpp"
#include "server/curio/call.hpp"
#include "server/curio/upload_limit.hpp"
#include "server/tls.hpp"

namespace filprove::server {

class RpcServer {
 public:
  // Hears each call of a method of proving.proto once all its bytes are here, still unparsed. It runs on a thread of
  // gRPC's, and so must not block or throw.
  using Handler = std::function<void(Method method, const CallPtr& call)>;

  // With `tls`, TCP speaks nothing else; with an authority in it, a client needs a certificate from that. At most
  // `uploads` requests for a proof are read at a time, as upload_limit.hpp says.
  RpcServer(const Handler& handler, const AccessList& access, const std::optional<Tls>& tls, size_t uploads,
            const UploadLimit::Now& now = Clock::now);
  ~RpcServer();  // Gives answers a moment to leave, and hangs up on all other calls.

  // Takes over the descriptor. Under TLS only gRPC can write, so such a client stays until this object ends.
  Connections::AskToLeave serve(int connection);

  void use(const std::optional<Tls>& tls);  // for new connections
  bool has_call_from(uint16_t port) const;

  void report_health(bool can_prove);  // not serving, at first
  void report_not_serving();           // for good

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace filprove::server
