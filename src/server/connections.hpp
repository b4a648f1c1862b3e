// How bytes reach gRPC and HTTP. Every port accepts here, checks its access list, and hands the descriptor on:
//
// | Connection            | Is read and written by                    | Hears of a restart through      |
// |-----------------------|-------------------------------------------|---------------------------------|
// | gRPC, plain           | curio/endpoint, which gRPC calls          | A GOAWAY that the endpoint adds |
// | gRPC, with TLS        | gRPC itself                               | Only gRPC's Shutdown()          |
// | Lotus, and the status | cpp-httplib, on the Stream of http_server | Nothing: it has one request     |
//
// The libraries parse and write every protocol, but for that GOAWAY. Two things keep the rest ours, and both serve one
// promise, that a restart loses no PoSt:
//
// - Each library's own listener shuts down its socket at the end. That would break a socket that systemd or our
//   supervisor holds for the next daemon.
// - gRPC's Shutdown() cancels a call that crosses its GOAWAY, and Curio does not send that call again. So the notice
//   must go out earlier, between two of gRPC's writes.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "base/file.hpp"
#include "server/access_list.hpp"
#include "server/listener.hpp"

namespace filprove::server {

// Raises the process's limit on open files as far as is of use, and returns it.
size_t claim_descriptors();

// The peers' TCP ports from which calls are under way, for Connections::Limit. Any thread may call any method.
class BusyPorts {
 public:
  void add(uint16_t port);
  void remove(uint16_t port);
  bool has(uint16_t port) const;

 private:
  mutable std::mutex mutex_;
  std::multiset<uint16_t> ports_;
};

class Connections {
 public:
  // Tells a client to make its next call on a new connection, without waiting. Empty if the protocol cannot.
  using AskToLeave = std::function<void()>;

  // `serve` takes over the descriptor of each connection that is admitted.
  using Serve = std::function<AskToLeave(int descriptor)>;

  // A connection takes two descriptors. With `most` of them open, a new one takes the place of the TCP connection that
  // has been silent longest, of those that wait for no answer. If there is none, only a Unix socket's is taken.
  struct Limit {
    size_t most;
    std::function<bool(uint16_t peer_port)> awaits_answer;  // may be empty
  };

  Connections(std::vector<Listener> listeners, AccessList& access, Port port, Limit limit, Serve serve);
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
    uint16_t peer_port;  // 0 on a Unix socket
  };

  void run();
  bool accept_from(int listener);  // false if nobody waits
  bool make_room();
  void stop_thread();

  std::vector<Listener> listeners_;
  AccessList& access_;
  Port port_;
  Limit limit_;
  Serve serve_;
  std::vector<Connection> connections_;  // the thread's, while it runs
  std::chrono::steady_clock::time_point quiet_until_;
  File stop_;
  std::thread thread_;
};

}  // namespace filprove::server
