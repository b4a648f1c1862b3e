#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"

namespace filprove::test {
namespace {

std::vector<char*> list(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

Process::Process(const std::string& program, std::vector<std::string> arguments, std::vector<std::string> environment) {
  arguments.insert(arguments.begin(), program);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, (folder_ / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, (folder_ / "log").c_str(), O_WRONLY | O_CREAT, 0600);
  const int error =
      posix_spawn(&id_, program.c_str(), &files, nullptr, list(arguments).data(), list(environment).data());
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) fail(Fault::system, "cannot run {}", program);
}

Process::~Process() { end(SIGKILL); }

void Process::signal(int number) const {
  if (!status_) ::kill(id_, number);
}

int Process::wait() {
  if (int how = 0; !status_ && ::waitpid(id_, &how, 0) == id_)
    status_ = WIFEXITED(how) ? WEXITSTATUS(how) : -WTERMSIG(how);
  return status_.value_or(-1);
}

int Process::end(int number) {
  signal(number);
  return wait();
}

}  // namespace filprove::test
