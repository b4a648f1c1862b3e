// A program that runs beside a test.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "support/paths.hpp"

namespace filprove::test {

// It has no environment but the one given, and is killed if it outlives this object.
class Process {
 public:
  Process(const std::string& program, std::vector<std::string> arguments, std::vector<std::string> environment = {});
  ~Process();

  pid_t id() const { return id_; }
  void signal(int number) const;
  int wait();           // its exit status, or minus the signal that killed it
  int end(int number);  // both

  // What it has written so far to standard output, and to standard error.
  std::string out() const { return slurp(folder_ / "out"); }
  std::string log() const { return slurp(folder_ / "log"); }

 private:
  TempDir folder_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

}  // namespace filprove::test
