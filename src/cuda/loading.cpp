#include "cuda/loading.hpp"

#include "cuda/kernels/entries.hpp"
#include "cuda/runtime.hpp"
#include "groth16/windows.hpp"

namespace filprove::cuda {
namespace {

std::vector<const void*>& listed() {
  static std::vector<const void*> kernels;
  return kernels;
}

// CUB's kernels have no public names. It has some for one block's worth of entries, and others for more.
void load_sort() {
  constexpr uint32_t kMany = 1U << 15;
  const size_t scratch_bytes = groth16::scratch_bytes(kMany);
  const DeviceMemory memory(4 * sizeof(uint32_t) * kMany + scratch_bytes);
  Arena arena(memory.bytes());
  const auto take = [&] { return Entries{arena.take<uint32_t>(kMany), arena.take<uint32_t>(kMany)}; };
  const Entries entries = take(), spare = take();
  const std::span scratch(arena.take<std::byte>(scratch_bytes), scratch_bytes);
  Stream stream(Rank::transfers);
  stream.clear(memory.as<void>(), memory.bytes().size());
  for (const uint32_t count : {2U, kMany}) sort(stream, entries, spare, count, 16, scratch);
  stream.finish();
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
  load_sort();
}

}  // namespace filprove::cuda
