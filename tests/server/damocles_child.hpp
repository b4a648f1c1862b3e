// `filprove damocles`, as a child on real pipes.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "harness.hpp"

namespace filprove::server {

using nlohmann::json;

class Child {
 public:
  // `script` ends by running "$@", which is the child.
  Child(std::string stage, const Address& daemon, std::string script = R"(exec "$@")") {
    std::array<int, 2> in{}, out{};
    EXPECT_EQ(pipe2(in.data(), O_CLOEXEC) + pipe2(out.data(), O_CLOEXEC), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (folder_ / "log").c_str(), O_WRONLY | O_CREAT, 0600);
    std::array<std::string, 9> words{"bash",           "-c",       std::move(script), "bash",
                                     FILPROVE_PROGRAM, "damocles", std::move(stage),  "--server",
                                     daemon.text()};
    std::array<char*, 10> arguments{};
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    EXPECT_EQ(posix_spawn(&id_, "/bin/bash", &actions, &attributes, arguments.data(), environ), 0);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(in[0]);
    close(out[1]);
    in_ = in[1];
    out_ = out[0];
    first_line = line();
  }

  ~Child() {
    if (in_ >= 0) {
      kill(id_, SIGKILL);
      end();
    }
    close(out_);
  }

  void send(const std::string& text) const { EXPECT_EQ(write(in_, text.data(), text.size()), std::ssize(text)); }
  void send_spaces(uint64_t bytes) const {
    const std::string piece(kMiB, ' ');
    for (uint64_t sent = 0; sent < bytes && !testing::Test::HasFailure(); sent += piece.size()) send(piece);
  }
  json reply() const { return json::parse(line()); }

  bool has_replied() const {
    pollfd wanted{out_, POLLIN, 0};
    return poll(&wanted, 1, 0) == 1;
  }

  // Empty at the end of its output, and after a time that means a hang.
  std::string line() const {
    std::string text;
    pollfd wanted{out_, POLLIN, 0};
    for (char c = 0; poll(&wanted, 1, 180'000) == 1 && read(out_, &c, 1) == 1 && c != '\n';) text += c;
    return text;
  }

  [[nodiscard]] bool comes_to_log(std::string_view words) const {
    return test::eventually([&] { return test::slurp(folder_ / "log").find(words) != std::string::npos; });
  }

  // Ends its input, and returns its exit status.
  int end() {
    close(std::exchange(in_, -1));
    int status = 0;
    waitpid(id_, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  std::string first_line;

 private:
  test::TempDir folder_;
  pid_t id_ = 0;
  int in_ = -1, out_ = -1;
};

inline testing::AssertionResult is_error(const json& reply, uint64_t id, std::string_view words) {
  if (reply.at("id") != id || !reply.at("output").is_null()) return testing::AssertionFailure() << reply.dump();
  return holds(reply.at("err_msg").get<std::string>(), {words});
}

}  // namespace filprove::server
