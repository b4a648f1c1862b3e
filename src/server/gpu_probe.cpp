#include "server/gpu_probe.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/log.hpp"
#include "server/supervisor.hpp"
#include "service/failure_class.hpp"

namespace filprove::server {
namespace {

constexpr service::Backoff kProbePauses{std::chrono::seconds(1), std::chrono::seconds(30)};
constexpr const char* kProbeName = "filprove-probe";
constexpr unsigned kSecondsForATry = 120;

bool passes_in_a_new_process(const std::function<bool()>& test) {
  pid_t child = -1;
  try {
    child = fork_child(kProbeName);
    if (child == 0) {
      ::alarm(kSecondsForATry);
      ::_exit(test() ? 0 : 1);
    }
  } catch (const std::exception&) {
    if (child == 0) ::_exit(1);
    return false;
  }
  int status = 0;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

GpuProbe::GpuProbe(const std::function<void()>& close_files, const std::function<bool()>& finds_a_gpu) {
  sigset_t begins, before;
  sigemptyset(&begins);
  sigaddset(&begins, SIGUSR1);
  ::sigprocmask(SIG_BLOCK, &begins, &before);
  helper_ = fork_child(kProbeName);
  if (helper_ != 0) {
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    return;
  }
  log::set_level(log::Level::off);
  close_files();
  while (::sigwaitinfo(&begins, nullptr) < 0) continue;
  for (unsigned tries = 1;; ++tries) {
    std::this_thread::sleep_for(kProbePauses.after(tries));
    if (passes_in_a_new_process(finds_a_gpu)) ::_exit(0);
  }
}

GpuProbe::~GpuProbe() {
  if (helper_ == 0) return;
  ::kill(helper_, SIGKILL);
  ::waitpid(helper_, nullptr, 0);
}

void GpuProbe::begin() const { ::kill(helper_, SIGUSR1); }

bool GpuProbe::has_found() {
  if (int status = 0; helper_ != 0 && ::waitpid(helper_, &status, WNOHANG) == helper_) {
    helper_ = 0;
    has_found_ = status == 0;
  }
  return has_found_;
}

}  // namespace filprove::server
