#include "cli/prover_signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

namespace filprove::cli::prover_signals {
namespace {

sem_t received;
std::atomic_flag told_to_stop, given_up;
pid_t supervisor = 0;

void hear(int signal, siginfo_t* sender, void* /*context*/) {
  if (signal == SIGHUP && sender->si_pid != supervisor) {
    ::kill(supervisor, SIGHUP);
    return;
  }
  if (signal != SIGHUP) told_to_stop.test_and_set();
  ::sem_post(&received);
}

}  // namespace

void install() {
  supervisor = ::getppid();
  ::sem_init(&received, 0, 0);
  struct sigaction action{};
  action.sa_sigaction = hear;
  action.sa_flags = SA_RESTART | SA_SIGINFO;
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) ::sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // a log reader that goes away must not take the daemon with it
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

bool wait_for_hang_up() {
  while (::sem_wait(&received) != 0) continue;
  return !told_to_stop.test() && !given_up.test();
}

bool is_told_to_stop() { return told_to_stop.test(); }

void give_up() {
  given_up.test_and_set();
  ::sem_post(&received);
}

bool has_given_up() { return given_up.test(); }

}  // namespace filprove::cli::prover_signals
