// What a build without CUDA has in this folder's place.
#include "base/error.hpp"
#include "cuda/backend.hpp"
#include "cuda/group_arithmetic.hpp"

namespace filprove::cuda {

Devices find_devices() { return {.why_none = "this filprove was built without CUDA"}; }

std::vector<int> architectures() { return {}; }

KernelChoice choose_kernels(int, ThreadPool&, const KernelChoice&) {
  fail(Fault::device, "{}", find_devices().why_none);
}

std::unique_ptr<groth16::Backend> make_backend(int, ThreadPool&, Urgency, std::optional<uint64_t>,
                                               const KernelChoice&) {
  fail(Fault::device, "{}", find_devices().why_none);
}

std::unique_ptr<groth16::GroupArithmetic> make_group_arithmetic(int, ThreadPool&, size_t) {
  fail(Fault::device, "{}", find_devices().why_none);
}

}  // namespace filprove::cuda
