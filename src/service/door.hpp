// A way into the daemon, as a drain sees it.
#pragma once

#include <chrono>

namespace filprove::service {

class Door {
 public:
  virtual ~Door() = default;

  // Fails its health checks from now on, and says how long those who watch them need to notice. It still takes calls.
  virtual std::chrono::milliseconds report_draining() = 0;

  // Takes no more clients, and asks its own to make their next call to the next daemon. Calls on their way still come
  // in. A client must hear this before any answer that is given later, so this may wait until it has.
  virtual void send_clients_away() = 0;

  // After that, whether a call could still come in.
  virtual bool has_clients() const = 0;
};

}  // namespace filprove::service
