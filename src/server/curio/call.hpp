// One unary call, as Methods sees it. This header hides gRPC's.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/sizes.hpp"

namespace google::protobuf {
class Message;
}

namespace filprove::server {

using Message = google::protobuf::Message;

inline constexpr std::string_view kServiceName = "cuzk.v1.ProvingEngine";
inline constexpr uint64_t kMaxMessageBytes = 256 * kMiB;  // Curio's own limit

enum class Method { submit_proof, await_proof, prove, cancel_proof, get_status, get_metrics, preload_srs, evict_srs };

// gRPC's status codes, by their numbers.
enum class Code {
  ok = 0,
  cancelled = 1,
  invalid_argument = 3,
  deadline_exceeded = 4,
  not_found = 5,
  permission_denied = 7,
  resource_exhausted = 8,
  failed_precondition = 9,
  internal = 13,
  unavailable = 14,
};

// It holds no thread while it waits, and any thread may use it at any time. The first answer counts; later ones, and
// any after the caller has hung up, are dropped.
class Call {
 public:
  virtual ~Call() = default;

  virtual const std::string& peer() const = 0;
  virtual bool is_local_or_listed() const = 0;  // as server/access_list.hpp has it
  virtual size_t size() const = 0;              // of the request, in bytes

  virtual bool is_open() const = 0;  // neither answered nor hung up

  // Parses the request and frees its bytes, so call it once. False if it is no such message. Too many fields are a
  // Fault::usage.
  virtual bool read(Message& request) = 0;

  virtual void reply(const Message& response) = 0;
  virtual void refuse(Code code, const std::string& reason) = 0;

  // Runs `action` if the caller cancels, disconnects or lets its deadline pass before the answer: here and now, if it
  // already has.
  virtual void on_hang_up(std::function<void()> action) = 0;

  // Runs `action` after `delay`, unless the call has been destroyed by then. Once for each call.
  virtual void after(std::chrono::milliseconds delay, std::function<void()> action) = 0;
};

using CallPtr = std::shared_ptr<Call>;

}  // namespace filprove::server
