// Finds out when a GPU becomes usable, for a prover that has had to start on the CPU.
//
// A process in which CUDA has once failed to start never sees a GPU. So the prover forks this helper before it has any
// thread or has touched CUDA, and the helper forks a new process for each try.
#pragma once

#include <sys/types.h>

#include <functional>

namespace filprove::server {

class GpuProbe {
 public:
  // Both run in other processes. `close_files` lets go of what must not outlast the prover's own use of it.
  GpuProbe(const std::function<void()>& close_files, const std::function<bool()>& finds_a_gpu);
  GpuProbe(const GpuProbe&) = delete;
  GpuProbe& operator=(const GpuProbe&) = delete;
  ~GpuProbe();

  void begin() const;  // From now on it tries, from 1 s to 30 s apart.
  bool has_found();

 private:
  pid_t helper_ = 0;  // while it runs
  bool has_found_ = false;
};

}  // namespace filprove::server
