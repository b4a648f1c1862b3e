// Times the GPU's NTT and MSMs on random data in VRAM. Usage: kernel_bench [LOG2...]
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <random>

#include "base/error.hpp"
#include "cuda/backend.hpp"
#include "cuda/kernels/key_points.hpp"
#include "cuda/msm.hpp"
#include "cuda/twiddles.hpp"

namespace filprove::cuda {
namespace {

class Bench {
 public:
  explicit Bench(int ordinal) : bus_(ordinal, pool_, Rank::transfers), backend_(make_backend(ordinal, pool_)) {}

  void run(uint32_t log2) {
    const uint32_t n = 1U << log2;
    const DeviceMemory scalars(n * sizeof(Scalar));
    bus_.for_pieces(scalars.bytes().size(), Ferry::kBytes, [&](Ferry& ferry, size_t offset, size_t bytes) {
      fill_random({ferry.memory.as<Fr>(), bytes / sizeof(Fr)}, offset);
      ferry.stream.copy(&scalars.bytes()[offset], ferry.cargo(), bytes);
      ferry.stream.finish();
    });
    auto* data = scalars.as<Scalar>();
    const double forward = median_ms([&] { evaluate(stream_, data, log2, Points::coset, twiddles_.forward()); });
    const double inverse = median_ms([&] { interpolate(stream_, data, log2, Points::coset, twiddles_.inverse()); });
    const double g1 = msm_ms<1>(data, n), g2 = msm_ms<2>(data, n);
    fmt::print("2^{:<3} {:12.2f} {:12.2f} {:12.1f} {:12.1f}\n", log2, forward, inverse, g1, g2);
  }

 private:
  static void fill_random(std::span<Fr> values, uint64_t seed) {
    std::mt19937_64 random(seed);
    for (Fr& value : values) value.raw() = {{random(), random(), random(), random() >> 2}};
  }

  template <class Work>
  double median_ms(const Work& work) {
    std::array<double, 3> times;
    for (double& time : times) {
      Event began, ended;
      began.record(stream_);
      work();
      ended.record(stream_);
      ended.wait();
      time = 1e3 * ended.since(began);
    }
    std::ranges::sort(times);
    return times[1];
  }

  // Random points, which repeat too seldom to meet in a bucket.
  template <int D>
  DeviceMemory random_points(uint32_t count) {
    std::vector<Fr> logarithms(std::min(count, 1U << 20));
    fill_random(logarithms, 1);
    Bytes encoded(logarithms.size() * sizeof(StoredAffine<D>));
    backend_->multiply_generator(D == 1 ? groth16::List::h : groth16::List::b_g2, logarithms, encoded);

    DeviceMemory points(count * sizeof(StoredAffine<D>));
    const PinnedMemory bad(sizeof(uint32_t));
    bus_.upload(points.as<void>(), std::as_bytes(std::span(encoded)));
    KeyPoints<D>::decode(stream_, points.as<StoredAffine<D>>(), logarithms.size(), bad.as<uint32_t>());
    for (size_t at = encoded.size(); at < points.bytes().size(); at += encoded.size()) {
      stream_.copy(&points.bytes()[at], points.as<void>(), encoded.size());
    }
    stream_.finish();
    return points;
  }

  template <int D>
  double msm_ms(const Scalar* scalars, uint32_t count) {
    const DeviceMemory points = random_points<D>(count);
    const auto windows = groth16::Windows::best(count, ~uint64_t{0});
    const auto capacity = uint32_t(std::min<uint64_t>(uint64_t{count} * windows.count, 1U << 27));
    const DeviceMemory memory(size_t{32} * capacity + windows.buckets() * sizeof(StoredXyzz<D>) + kMiB);
    const PinnedMemory pinned(kMiB);
    return median_ms([&] {
      Arena arena(memory.bytes()), results({pinned.as<std::byte>(), kMiB});
      Accumulator accumulator(stream_, arena, capacity);
      Msm<D> msm(accumulator, arena, windows);
      msm.add({scalars, nullptr, 0, count}, points.as<StoredAffine<D>>());
      msm.finish(results);
    });
  }

  ThreadPool pool_{16};
  Bus bus_;
  std::unique_ptr<groth16::Backend> backend_;
  Stream stream_{Rank::steps};
  TwiddleTables twiddles_{bus_};
};

}  // namespace
}  // namespace filprove::cuda

int main(int argc, char** argv) try {
  using namespace filprove;
  const cuda::Devices devices = cuda::find_devices();
  if (devices.usable.empty()) fail(Fault::device, "{}", devices.why_none);
  std::vector<std::string> sizes(argv + 1, argv + argc);
  if (sizes.empty()) sizes = {"20", "23", "27"};

  fmt::print("{}, milliseconds\n{:5} {:>12} {:>12} {:>12} {:>12}\n", devices.usable[0].name, "size", "NTT",
             "inverse NTT", "G1 MSM", "G2 MSM");
  cuda::use_device(devices.usable[0].ordinal);
  cuda::Bench bench(devices.usable[0].ordinal);
  for (const std::string& size : sizes) {
    const unsigned long log2 = std::stoul(size);
    if (log2 > cuda::Twiddles::kMaxLog2) fail(Fault::usage, "the largest size is 2^{}", cuda::Twiddles::kMaxLog2);
    bench.run(log2);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "kernel_bench: %s\n", error.what());
  return 1;
}
