#include "cuda/loading.hpp"

#include <vector>

#include "cuda/check.hpp"

namespace filprove::cuda {
namespace {

std::vector<const void*>& listed() {
  static std::vector<const void*> kernels;
  return kernels;
}

}  // namespace

bool list_kernel(const void* kernel) {
  listed().push_back(kernel);
  return true;
}

void load_kernels() {
  for (const void* kernel : listed()) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
  }
}

}  // namespace filprove::cuda
