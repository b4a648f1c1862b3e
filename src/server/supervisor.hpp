// The daemon is two processes. The supervisor keeps the listening sockets open, and forks one prover after another. So
// when a prover crashes, Curio's next attempt waits in the socket instead of being refused.
//
// The supervisor starts no thread and never touches CUDA, because neither survives a fork. It writes no log, because
// nobody may be reading it: each prover tells how the last one ended.
#pragma once

#include <csignal>
#include <functional>

#include "server/restarts.hpp"

namespace filprove::server {

// Zero in the child, which `top` shows by that name, and which is killed when its parent ends.
pid_t fork_child(const char* name);

class Supervisor {
 public:
  // From here on SIGTERM, SIGINT and SIGHUP wait for run().
  Supervisor();

  struct Hooks {
    // Runs in each prover, and gives its exit status. The three signals are still blocked, and the supervisor passes
    // them on. One that is sent to a whole group or unit arrives twice, so a prover must not count them.
    std::function<int(const Restarts&)> prove;

    // These run in the supervisor, the first two before it passes the signal on. Only the last may throw, which
    // ends the daemon.
    std::function<void()> on_hang_up;
    std::function<void()> on_stop;  // No further prover will start.
    std::function<void(const ProverEnd&)> on_end;
  };

  // Returns in every prover and in the supervisor, with the exit status of that process. A second stop signal kills the
  // prover, and so does the end of the supervisor.
  int run(const Hooks& hooks) const;

 private:
  sigset_t signals_{};
};

}  // namespace filprove::server
