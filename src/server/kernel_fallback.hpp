// A fast kernel that hangs or crashes a GPU would be chosen again at each start. So after such an end, every later
// prover keeps to the plain kernels.
//
// The supervisor remembers that, and leaves the file "plain-kernels" in the state folder for the next daemon. Only its
// presence counts. Its text is for people.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "engine/status.hpp"
#include "machine/hardware.hpp"
#include "server/restarts.hpp"
#include "service/readiness.hpp"

namespace filprove::server {

// The supervisor makes it before it forks, and each prover has a copy.
class KernelFallback {
 public:
  explicit KernelFallback(const std::optional<std::filesystem::path>& state_folder);

  // Empty unless the GPUs must keep to the plain kernels.
  std::optional<service::Concern> concern() const;

  // In a prover, before its first job and then from time to time. A GPU that has not chosen yet counts as fast, since
  // its trial runs the fast kernels.
  void note_start(const machine::Hardware& hardware, const machine::HardwareOptions& options);
  void note_kernels(std::span<const engine::LaneStatus> lanes);

  // In the supervisor.
  void note_end(const ProverEnd& end);

 private:
  std::optional<std::filesystem::path> file_;  // empty if there is no folder, or it cannot be written
  bool is_in_force_ = false;
  std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> are_fast_;  // in memory that the processes share
};

}  // namespace filprove::server
