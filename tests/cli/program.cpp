#include "program.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pty.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "support/paths.hpp"

namespace filprove::test {
namespace {

std::vector<char*> pointers(Words& words) {
  std::vector<char*> result;
  for (std::string& word : words) result.push_back(word.data());
  result.push_back(nullptr);
  return result;
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(descriptor, buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), count);
  close(descriptor);
  return text;
}

Ran run(Words words, Words variables, bool on_terminal) {
  if (const char* libraries = std::getenv("LD_LIBRARY_PATH")) {
    variables.push_back(fmt::format("LD_LIBRARY_PATH={}", libraries));
  }
  const TempDir dir;
  std::array<int, 2> err{};
  if ((on_terminal ? openpty(&err[0], &err[1], nullptr, nullptr, nullptr) : pipe(err.data())) != 0) {
    fail(Fault::system, "cannot make a pipe or terminal");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (dir / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, err[1], STDERR_FILENO);

  pid_t child = 0;
  const int error =
      posix_spawn(&child, words[0].c_str(), &actions, nullptr, pointers(words).data(), pointers(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  close(err[1]);
  if (error != 0) fail(Fault::system, "cannot run {}", words[0]);

  Ran ran{.err = read_to_end(err[0])};
  int status = 0;
  waitpid(child, &status, 0);
  ran.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  ran.out = slurp(dir / "out");
  return ran;
}

}  // namespace

std::string program() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "filprove";
}

Ran filprove(const Words& arguments, const Words& environment, bool on_terminal) {
  return run(Words{program()} + arguments, environment, on_terminal);
}

Ran filprove_within(uint64_t memory_bytes, const Words& arguments) {
  const std::string script = fmt::format(R"(ulimit -d {} && exec "$0" "$@")", memory_bytes / 1024);
  return run(Words{"/bin/sh", "-c", script, program()} + arguments, {}, false);
}

testing::AssertionResult succeeds(const Ran& ran) {
  if (ran.status == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "exit status " << ran.status << ": " << ran.err;
}

testing::AssertionResult exits(const Ran& ran, int status, const Words& words) {
  const size_t error = ran.err.find("error: ");
  if (ran.status != status || error == std::string::npos) {
    return testing::AssertionFailure() << "exit status " << ran.status << ": " << ran.err;
  }
  for (const std::string& word : words) {
    if (ran.err.find(word, error) == std::string::npos) {
      return testing::AssertionFailure() << '"' << word << "\" is not in: " << ran.err;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace filprove::test
