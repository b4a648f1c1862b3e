// Calls a daemon.
#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/address.hpp"
#include "server/curio/call.hpp"
#include "server/tls.hpp"

namespace filprove::server {

struct CallStatus {
  Code code = Code::ok;
  std::string reason;
};

struct CallOptions {
  std::chrono::milliseconds deadline = std::chrono::minutes(30);  // Curio's
  std::stop_token hang_up;
};

// One connection, which many threads may use at once. Like Curio, it does not wait for a daemon that is not there.
class Client {
 public:
  // Under TLS the daemon's certificate must name the address's host.
  explicit Client(const Address& address, const std::optional<Tls>& tls = {});
  ~Client();

  // `method` is a method of proving.proto, such as "Prove", or any method's whole path.
  CallStatus try_call(std::string_view method, const Message& request, Message& response,
                      const CallOptions& options = {}) const;

  // The same, but a call that does not end well is a Fault::system.
  template <class Response>
  Response call(std::string_view method, const Message& request, const CallOptions& options = {}) const {
    Response response;
    check(try_call(method, request, response, options));
    return response;
  }

 private:
  void check(const CallStatus& status) const;

  struct Stub;
  Address address_;
  std::unique_ptr<Stub> stub_;
};

}  // namespace filprove::server
