#include "cli/prover_signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace filprove::cli::prover_signals {
namespace {

sem_t received;
std::atomic_flag told_to_stop;
std::atomic<int> own_status = 0;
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
  return !told_to_stop.test() && own_status == 0;
}

bool is_told_to_stop() { return told_to_stop.test(); }

void end_with(int exit_status) {
  if (int none = 0; own_status.compare_exchange_strong(none, exit_status)) ::sem_post(&received);
}

int exit_status() { return own_status; }

}  // namespace filprove::cli::prover_signals
