// Accepts connections, and moves their clients on to the next daemon.
//
// gRPC's own listener shuts down the socket that it was given, which would break a socket that systemd holds.
#pragma once

#include <chrono>
#include <functional>
#include <thread>
#include <vector>

#include "base/file.hpp"
#include "server/access_list.hpp"
#include "server/listener.hpp"

namespace filprove::server {

class Connections {
 public:
  // Tells a client to make its next call on a new connection, without waiting. Empty if the protocol cannot.
  using AskToLeave = std::function<void()>;

  // `serve` takes over the descriptor of each connection that is admitted.
  using Serve = std::function<AskToLeave(int descriptor)>;
  Connections(std::vector<Listener> listeners, AccessList& access, Serve serve);
  ~Connections();

  // Accepts those who wait, closes the listeners, and asks every client to leave. Calls that it has already begun go
  // on, and it closes the old connection after the last.
  void send_clients_away();

  // After that, how many connections neither side has closed.
  size_t open() const;

 private:
  struct Connection {
    File socket;  // a second descriptor, which only watches for the end
    std::chrono::steady_clock::time_point accepted;
    AskToLeave ask_to_leave;
  };

  void run();
  bool accept_from(int listener);  // false if nobody waits
  void stop_thread();

  std::vector<Listener> listeners_;
  AccessList& access_;
  Serve serve_;
  std::vector<Connection> connections_;  // the thread's, while it runs
  File stop_;
  std::thread thread_;
};

}  // namespace filprove::server
