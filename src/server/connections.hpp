// Accepts connections for gRPC, and moves their clients on to the next daemon.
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
#include "server/listener.hpp"

namespace filprove::server {

class Connections {
 public:
  // `serve` takes over each new connection's descriptor. It is called on a thread of this object.
  Connections(std::vector<Listener> listeners, std::function<void(int descriptor)> serve);
  ~Connections();

  // Accepts those who wait, closes the listeners, and asks every client to make its next call on a new connection.
  // Calls that it has already begun go on, and it closes the old connection after the last.
  void send_clients_away();

  // After that, how many connections neither side has closed.
  size_t open() const;

 private:
  struct Connection {
    File socket;  // a second descriptor, beside gRPC's
    std::chrono::steady_clock::time_point accepted;
  };

  void run();
  bool accept_from(int listener);  // false if nobody waits
  void stop_thread();

  std::vector<Listener> listeners_;
  std::function<void(int)> serve_;
  std::vector<Connection> connections_;  // the thread's, while it runs
  File stop_;
  std::thread thread_;
};

}  // namespace filprove::server
