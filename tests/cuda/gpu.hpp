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

// Makes a resident plan read each list from VRAM, from pinned RAM and from its source, in chunks of that many G2
// points.
inline void stream_from_three_places(groth16::Plan& plan, uint32_t points) {
  plan.piece_bytes = points / 2 * point_bytes(groth16::List::b_g2);
  plan.chunk_bytes = 2 * plan.piece_bytes;
  plan.arena_bytes += plan.buffer_bytes() + kMiB;
  for (groth16::Placement& list : plan.lists) {
    const uint64_t third = list.resident / 3;
    list = {third, third, list.resident - 2 * third};
  }
}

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
