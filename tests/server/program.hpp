// The program as a process, with a config beside a harness's keys.
#pragma once

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "harness.hpp"
#include "support/process.hpp"

namespace filprove::server {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

class Process : public test::Process {
 public:
  explicit Process(Strings arguments, Strings environment = {}, const std::string& program = FILPROVE_PROGRAM)
      : test::Process(program, std::move(arguments), std::move(environment)) {}

  [[nodiscard]] bool comes_to_log(std::string_view words) const {
    return test::eventually([&] { return log().find(words) != std::string::npos; });
  }

  // The daemon's child. It waits for one other than `ended`.
  pid_t prover(pid_t ended = 0) const { return child_of(id(), ended); }

  static pid_t child_of(pid_t parent, pid_t ended = 0) {
    pid_t child = 0;
    EXPECT_TRUE(test::eventually([&] {
      for (const fs::path& process : fs::directory_iterator("/proc")) {
        child = pid_t(std::strtol(process.filename().c_str(), nullptr, 10));
        if (child != 0 && child != ended && status_of(child, "PPid:") == std::to_string(parent)) return true;
      }
      return false;
    }));
    return child;
  }

  // The word after `field` in /proc/PID/status. Empty once the process has gone.
  static std::string status_of(pid_t process, std::string_view field) {
    std::ifstream status(fmt::format("/proc/{}/status", process));
    std::string word;
    while (status >> word && word != field) continue;
    return status >> word ? word : "";
  }
};

class Program : public Harness {
 protected:
  Program() { configure(""); }

  void configure(std::string_view more) const {
    test::spill(
        config,
        fmt::format(
            "readiness.rehearsal_interval = 0\ndaemon.listen = '{}'\nsrs.param_cache = '{}'\nreplay.dir = '{}'\n{}",
            address.text(), (folder / "keys").string(), (folder / "failed").string(), more));
  }

  void rewrite(std::string_view from, std::string_view to) const {
    std::string text = test::slurp(config);
    test::spill(config, text.replace(text.find(from), from.size(), to));
  }

  // `script` ends by running "$@", which is the daemon.
  Process serve_through(const std::string& script, const Strings& flags = {},
                        const char* program = FILPROVE_PROGRAM) const {
    Strings words = serve(flags);
    words.insert(words.begin(), {"-c", script, "bash", program});
    return Process(words, {"RIGGED=" + folder.path().string()}, "/bin/bash");
  }

  [[nodiscard]] bool comes_to_listen() const {
    return test::eventually([&] { return Listener::is_taken(address); });
  }

  static Address tcp_address_of(const Process& served) {
    EXPECT_TRUE(served.comes_to_log("readiness: "));
    const std::string log = served.log();
    const size_t at = log.find("127.0.0.1:");
    return Address::parse(log.substr(at, log.find('\n', at) - at));
  }

  Strings serve(Strings more = {}) const {
    more.insert(more.begin(), {"serve", "-c", config, "--backend", "cpu"});
    return more;
  }

  Strings prove_case(Strings more = {}) const {
    const auto fields = nlohmann::json::parse(test::slurp(test::data_path("cases/wpost-2k-padded/case.json")));
    more.insert(more.begin(),
                {"prove", "window-post", test::data_path("cases/wpost-2k-padded/sector-8503.bin"),
                 "--proof-type=" + fields["registered_proof"].dump(), "--miner=" + fields["miner_id"].dump(),
                 "--randomness=" + fields["randomness"].get<std::string>(), "-o", folder / "proof", "--server",
                 address.text()});
    return more;
  }

  const std::string config = folder / "cuzk.toml";
};

}  // namespace filprove::server
