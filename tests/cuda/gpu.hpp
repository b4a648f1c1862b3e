// The fixture of every test that runs kernels.
#pragma once

#include <optional>

#include "cuda/backend.hpp"
#include "cuda/bus.hpp"
#include "support/expect.hpp"
#include "support/random_circuit.hpp"

namespace filprove::cuda {

#ifdef FILPROVE_EMULATED
inline constexpr bool kEmulated = true;
#else
inline constexpr bool kEmulated = false;
#endif

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    const Devices devices = find_devices();
    if (devices.usable.empty()) GTEST_SKIP() << "no GPU: " << devices.why_none;
    ordinal = devices.usable[0].ordinal;
    use_device(ordinal);
    bus.emplace(ordinal, pool, Rank::transfers);
    stream.emplace(Rank::steps);
  }

  // An allocation of exactly that size, so that compute-sanitizer sees any access past it.
  template <class T>
  DeviceMemory upload(const std::vector<T>& values) {
    DeviceMemory memory(values.size() * sizeof(T));
    bus->upload(memory.as<void>(), std::as_bytes(std::span(values)));
    return memory;
  }

  template <class T>
  std::vector<T> download(const DeviceMemory& memory) {
    std::vector<T> values(memory.bytes().size() / sizeof(T));
    stream->copy(values.data(), memory.as<void>(), memory.bytes().size());
    stream->finish();
    return values;
  }

  std::vector<Fr> random_scalars(size_t count) {
    std::vector<Fr> values(count);
    for (Fr& value : values) value = test::random_fr(random);
    return values;
  }

  std::mt19937_64 random{7};
  ThreadPool pool{kEmulated ? size_t{2} : size_t{8}};
  int ordinal = 0;
  std::optional<Bus> bus;
  std::optional<Stream> stream;
};

}  // namespace filprove::cuda
