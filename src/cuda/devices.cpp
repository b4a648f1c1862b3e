// Finding the cards that this build can use, or the reason why there are none.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/bytes.hpp"
#include "cuda/backend.hpp"
#include "cuda/check.hpp"

namespace filprove::cuda {
namespace {

constexpr std::array kArchitectures{FILPROVE_CUDA_ARCHITECTURES};

// Machine code runs on the later minor versions of its architecture too.
bool has_kernels(const cudaDeviceProp& card) {
  return std::ranges::any_of(kArchitectures, [&](int sm) { return sm / 10 == card.major && sm % 10 <= card.minor; });
}

std::string uuid_of(const cudaDeviceProp& card) {
  const std::string hex = to_hex(std::bit_cast<std::array<uint8_t, 16>>(card.uuid));
  return fmt::format("GPU-{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4), hex.substr(16, 4),
                     hex.substr(20));
}

// Empty if there is no driver.
std::string driver_version() {
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0) return {};
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

// With no driver at all, the runtime also says that the driver is too old.
std::string explain(cudaError_t status) {
  const std::string driver = driver_version();
  if (driver.empty()) return "no NVIDIA driver is installed";
  if (status == cudaErrorNoDevice) return "the NVIDIA driver finds no GPU";
  if (status != cudaErrorInsufficientDriver) return fmt::format("CUDA cannot start: {}", cudaGetErrorString(status));
  return fmt::format("the NVIDIA driver serves CUDA {}, and this build needs CUDA {}", driver, CUDART_VERSION / 1000);
}

}  // namespace

std::vector<int> architectures() { return {kArchitectures.begin(), kArchitectures.end()}; }

Devices find_devices() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess)
    return {.why_none = explain(status)};

  Devices devices{.why_none = explain(cudaErrorNoDevice), .driver = driver_version()};
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp card{};
    if (const cudaError_t status = cudaGetDeviceProperties(&card, ordinal); status != cudaSuccess) {
      static_cast<void>(cudaGetLastError());  // Else the next call that asks for it would fail too.
      devices.why_none = fmt::format("GPU {} does not answer: {}", ordinal, cudaGetErrorString(status));
      devices.skipped.push_back(devices.why_none);
    } else if (has_kernels(card)) {
      const std::string address =
          fmt::format("{:04x}:{:02x}:{:02x}.0", card.pciDomainID, card.pciBusID, card.pciDeviceID);
      devices.usable.push_back({ordinal, card.name, card.totalGlobalMem, address, 10 * card.major + card.minor,
                                uint32_t(card.multiProcessorCount), uuid_of(card)});
    } else {
      devices.why_none =
          fmt::format("this build has no kernels for the {} (sm_{}{})", card.name, card.major, card.minor);
      devices.skipped.push_back(devices.why_none);
    }
  }
  if (!devices.usable.empty()) devices.why_none.clear();
  return devices;
}

}  // namespace filprove::cuda
