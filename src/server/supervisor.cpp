#include "server/supervisor.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/error.hpp"

namespace filprove::server {
namespace {

// Zero if `deadline` comes first, or the wait is interrupted.
int next_signal(const sigset_t& signals, std::optional<Clock::time_point> deadline) {
  if (!deadline) return std::max(::sigwaitinfo(&signals, nullptr), 0);
  const auto left = std::max(*deadline - Clock::now(), Clock::duration(0));
  const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
  const timespec timeout{seconds.count(), std::chrono::nanoseconds(left - seconds).count()};
  return std::max(::sigtimedwait(&signals, nullptr, &timeout), 0);
}

// As process 1 of a container, the supervisor also inherits every orphan.
std::optional<ProverEnd> reap_children(pid_t prover) {
  std::optional<ProverEnd> end;
  int status = 0;
  for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG)) > 0;) {
    if (child == prover) end = ProverEnd::from_wait_status(status);
  }
  return end;
}

}  // namespace

pid_t fork_child(const char* name) {
  const pid_t parent = ::getpid(), child = ::fork();
  if (child < 0) fail(Fault::system, "cannot start {}: {}", name, std::generic_category().message(errno));
  if (child != 0) return child;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  ::prctl(PR_SET_NAME, name);
  return 0;
}

// A blocked signal reaches even process 1, and one that our parent told us to ignore.
Supervisor::Supervisor() {
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&signals_);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGCHLD}) sigaddset(&signals_, signal);
  ::sigprocmask(SIG_BLOCK, &signals_, nullptr);
}

int Supervisor::run(const Hooks& hooks) const {
  Restarts restarts;
  pid_t prover = 0;
  Clock::time_point start = Clock::now();  // of this prover, or of the next
  bool is_stopping = false;
  int second_signal = 0;

  while (true) {
    if (prover == 0 && Clock::now() >= start) {
      prover = fork_child("filprove-prover");
      if (prover == 0) return hooks.prove(restarts);
    }
    const int signal = next_signal(signals_, prover == 0 ? std::optional(start) : std::nullopt);

    if (signal == SIGHUP && !is_stopping) {
      hooks.on_hang_up();
      if (prover != 0) ::kill(prover, SIGHUP);
    } else if (signal == SIGTERM || signal == SIGINT) {
      if (prover == 0) return 0;
      if (std::exchange(is_stopping, true)) second_signal = signal;
      hooks.on_stop();
      ::kill(prover, second_signal == 0 ? signal : SIGKILL);
    } else if (const std::optional<ProverEnd> end = reap_children(prover)) {
      hooks.on_end(*end);
      if (is_stopping) return second_signal == 0 ? end->exit_status() : 128 + second_signal;
      const std::optional<std::chrono::seconds> pause = restarts.add(*end, Clock::now() - start);
      if (!pause) return end->exit_status();
      prover = 0;
      start = Clock::now() + *pause;
    }
  }
}

}  // namespace filprove::server
