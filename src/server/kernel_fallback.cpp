#include "server/kernel_fallback.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/file.hpp"
#include "groth16/backend.hpp"

namespace filprove::server {
namespace {

using SharedFlag = std::atomic<bool>;

SharedFlag* map_flag() {
  void* page = ::mmap(nullptr, sizeof(SharedFlag), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc();
  return new (page) SharedFlag(false);
}

void unmap_flag(SharedFlag* flag) { ::munmap(flag, sizeof(SharedFlag)); }

}  // namespace

KernelFallback::KernelFallback(const std::optional<std::filesystem::path>& state_folder)
    : are_fast_(map_flag(), unmap_flag) {
  if (!state_folder) return;
  file_ = *state_folder / "plain-kernels";
  std::error_code unreadable;
  is_in_force_ = std::filesystem::exists(*file_, unreadable);
}

std::optional<service::Concern> KernelFallback::concern() const {
  if (!is_in_force_) return {};
  return service::Concern{
      service::Fitness::degraded,
      "the GPUs use the slower plain kernels, because the prover crashed or lost its GPUs while it used the fast ones",
      fmt::format("If `filprove doctor` passes, {}restart the daemon to use the fast kernels again",
                  file_ ? fmt::format("delete {} and ", file_->string()) : "")};
}

void KernelFallback::note_start(const machine::Hardware& hardware, const machine::HardwareOptions& options) {
  *are_fast_ = !hardware.is_cpu() && !(options.kernels && options.kernels->text() == groth16::Backend::kPlainKernels);
}

void KernelFallback::note_kernels(std::span<const engine::LaneStatus> lanes) {
  if (is_in_force_) return;
  const auto is_plain = [](const auto& lane) { return lane.kernels == groth16::Backend::kPlainKernels; };
  const auto has_chosen_fast = [&](const auto& lane) {
    return !lane.urgent && !lane.kernels.empty() && !is_plain(lane);
  };
  if (std::ranges::any_of(lanes, has_chosen_fast)) *are_fast_ = true;
  if (std::ranges::all_of(lanes, [&](const auto& lane) { return lane.urgent || is_plain(lane); })) *are_fast_ = false;
}

void KernelFallback::note_end(const ProverEnd& end) {
  if (!are_fast_->exchange(false) || !end.may_be_a_gpus_fault()) return;
  is_in_force_ = true;
  if (!file_) return;
  try {
    std::filesystem::create_directories(file_->parent_path());
    write_file(*file_, as_bytes(fmt::format("The prover {} while it used the fast GPU kernels.\n"
                                            "As long as this file exists, filprove starts with the plain kernels.\n",
                                            end.text())));
  } catch (const std::exception&) {
    file_.reset();
  }
}

}  // namespace filprove::server
