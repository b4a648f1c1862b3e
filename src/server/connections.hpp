// Accepts connections, and moves gRPC's clients on to the next daemon.
//
// gRPC can do neither job for a restart that loses no call. Its listener shuts down the socket that it was given, which
// would break a socket that systemd holds. And its only way to tell clients to leave is Shutdown(), which fails the
// calls that are still on their way.
#pragma once

#include <chrono>
#include <functional>
#include <thread>
#include <vector>

#include "base/file.hpp"
#include "server/doorkeeper.hpp"
#include "server/listener.hpp"

namespace filprove::server {

class Connections {
 public:
  enum class Speech { plain_http2, other };

  // `serve` takes over the descriptor of each connection that is admitted, and tells what will be spoken on it.
  using Serve = std::function<Speech(int descriptor)>;
  Connections(std::vector<Listener> listeners, Doorkeeper& doorkeeper, Serve serve);
  ~Connections();

  // Accepts those who wait, closes the listeners, and asks every client to make its next call on a new connection.
  // Calls that it has already begun go on, and it closes the old connection after the last. Under TLS
  // only gRPC could ask, so those clients stay until it shuts down.
  void send_clients_away();

  // After that, how many connections neither side has closed.
  size_t open() const;

 private:
  struct Connection {
    File socket;  // a second descriptor, beside gRPC's
    std::chrono::steady_clock::time_point accepted;
    Speech speech;
  };

  void run();
  bool accept_from(int listener);  // false if nobody waits
  void stop_thread();

  std::vector<Listener> listeners_;
  Doorkeeper& doorkeeper_;
  Serve serve_;
  std::vector<Connection> connections_;  // the thread's, while it runs
  File stop_;
  std::thread thread_;
};

}  // namespace filprove::server
