// Times each layer of the GPU's arithmetic on random data. Usage: kernel_bench [LOG2...]
//
// The ceiling is the card's rate of 32×32-bit products. A line's share of it counts only the products of its
// butterflies or its additions to buckets, so sorting, twiddles and the buckets' reduction all lower it. The tensor
// cores' butterflies have no such products, and so no share.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include "arithmetic.hpp"
#include "base/error.hpp"
#include "cuda/backend.hpp"
#include "cuda/bit_sums.hpp"
#include "cuda/kernels/key_points.hpp"
#include "cuda/methods.hpp"
#include "cuda/msm.hpp"

namespace filprove::cuda {
namespace {

// In word products: see arith/integer.cuh, arith/curve.cuh and kernels/affine.cuh.
constexpr double kFrProduct = 64 + 48, kFpProduct = 144 + 144, kFpSquare = 78 + 144, kFpDot = 2 * 144 + 144;
constexpr std::array kAddition{6 * kFpProduct + 2 * kFpSquare + kFpDot, 2 * (8 * kFpDot + 2 * kFpProduct)};
constexpr std::array kAffineAddition{5 * kFpProduct + kFpSquare, 2 * (5 * kFpDot + kFpProduct)};

constexpr uint32_t kBitSumWitnesses = 10;  // a PoRep's

class Bench {
 public:
  explicit Bench(const Device& device)
      : device_(device), bus_(device.ordinal, pool_, Rank::transfers), backend_(make_backend(device.ordinal, pool_)) {}

  void time_trial() {
    const auto start = std::chrono::steady_clock::now();
    const std::string choice = choose_kernels(device_.ordinal, pool_).text();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    fmt::print("Its trial chooses {}, in {:.2f} s\n", choice, elapsed.count());
  }

  void time_operations() {
    constexpr uint32_t kThreads = 1U << 20;
    const DeviceMemory operands = random_scalars(kOperandWords), results(kThreads * sizeof(uint32_t));
    const auto time = [&](std::string_view name, Operation operation, double word_products) {
      uint64_t count = 0;
      const double ms = median_ms(
          [&] { count = repeat(stream_, operation, kThreads, operands.as<uint32_t>(), results.as<uint32_t>()); });
      if (operation == Operation::word_product) ceiling_ = double(count) / ms;
      print(name, fmt::format("{:.2f} G/s", double(count) / ms / 1e6), double(count) * word_products / ms);
    };
    time("32×32-bit product", Operation::word_product, 1);
    time("product in Fr", Operation::fr_product, kFrProduct);
    time("product in Fp", Operation::fp_product, kFpProduct);
    time("addition in G1", Operation::g1_addition, kAddition[0]);
    time("addition in G2", Operation::g2_addition, kAddition[1]);
  }

  void time_kernels(uint32_t log2) {
    const uint32_t n = 1U << log2;
    const DeviceMemory scalars = random_scalars(n);
    auto* data = scalars.as<Scalar>();
    const double products = kFrProduct * n / 2 * log2;
    for (const bool tensor : {false, true}) {
      if (tensor && (device_.architecture < kLeastTensorArchitecture || !suits_tensor_cores(log2))) continue;
      const Transforms transforms(bus_, tensor);
      const auto time = [&](std::string_view name, const auto& work) {
        report(fmt::format("{} {}", tensor ? "tensor" : "plain", name), log2, tensor ? 0 : products, work);
      };
      time("NTT", [&] { transforms.run(stream_, {data, log2, {Leg::evaluate(Points::domain)}}); });
      time("NTT on a coset", [&] { transforms.run(stream_, {data, log2, {Leg::evaluate(Points::coset)}}); });
      time("inverse NTT", [&] { transforms.run(stream_, {data, log2, {Leg::interpolate(Points::domain)}}); });
    }
    AffineAdder affine(device_.processors, Rank::steps);
    for (AffineAdder* adder : {static_cast<AffineAdder*>(nullptr), &affine}) {
      time_sums<1>(data, log2, adder);
      time_sums<2>(data, log2, adder);
    }
  }

 private:
  void print(std::string_view name, const std::string& figure, double word_products_per_ms) const {
    const std::string share = fmt::format("{:6.1f}%", 100 * word_products_per_ms / ceiling_);
    fmt::print("{:32} {:>14} {}\n", name, figure, word_products_per_ms == 0 ? "" : share);
  }

  template <class Work>
  void report(std::string_view name, uint32_t log2, double word_products, const Work& work) {
    const double ms = median_ms(work);
    print(fmt::format("{}, 2^{}", name, log2), fmt::format("{:.2f} ms", ms), word_products / ms);
  }

  DeviceMemory random_scalars(uint32_t count) {
    DeviceMemory scalars(count * sizeof(Scalar));
    bus_.for_pieces(scalars.bytes().size(), Staging::kBytes, [&](Staging& staging, size_t offset, size_t bytes) {
      fill_random({staging.memory.as<Fr>(), bytes / sizeof(Fr)}, offset);
      staging.stream.copy(&scalars.bytes()[offset], staging.data(), bytes);
      staging.stream.finish();
    });
    return scalars;
  }

  static void fill_random(std::span<Fr> values, uint64_t seed) {
    std::mt19937_64 random(seed);
    for (Fr& value : values) value.raw() = {{random(), random(), random(), random() >> 2}};
  }

  template <class Work>
  double median_ms(const Work& work) {
    std::array<double, 3> times;
    for (double& time : times) time = 1e3 * stream_.time(work);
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
  void time_sums(const Scalar* scalars, uint32_t log2, AffineAdder* affine) {
    const uint32_t count = 1U << log2;
    const std::string_view method = affine != nullptr ? "affine" : "XYZZ";
    const double addition = (affine != nullptr ? kAffineAddition : kAddition)[D - 1];
    const DeviceMemory points = random_points<D>(count);
    const Summing on{stream_, mailbox_, affine};
    const groth16::MsmSize size{count, 1, D};
    const auto layout =
        best_layout(size, backend_->memory().free - kGiB, {on.adders().affine_processors, affine != nullptr});
    if (!layout) fail(Fault::memory, "the card has no room for an MSM of 2^{} points", log2);
    const DeviceMemory memory(layout->bytes(size) + kMiB);
    const PinnedMemory pinned(kMiB);
    const Arena results({pinned.as<std::byte>(), kMiB});

    report(fmt::format("{} MSM in G{}", method, D), log2, addition * count * layout->windows.count, [&] {
      Arena arena(memory.bytes()), planes = results;
      Msm<D> msm(on, arena, std::array{scalars}, count, Repeats::unlikely, *layout);
      msm.add({}, 0, count, points.as<StoredAffine<D>>());
      msm.finish(planes);
    });

    // The scalars serve as the witnesses' bits.
    BatchBits batch{.count = kBitSumWitnesses};
    for (uint32_t w = 0; w < batch.count; ++w)
      batch.bits[w] = reinterpret_cast<const uint64_t*>(scalars) + w * count / 64;
    report(fmt::format("{} {} bit sums in G{}", batch.count, method, D), log2, addition * count, [&] {
      Arena arena(memory.bytes()), planes = results;
      BitSums<D> sums({stream_, mailbox_, affine, true}, arena, batch, count);
      sums.add({}, 0, count, count, points.as<StoredAffine<D>>(), arena);
      sums.finish(planes);
    });
  }

  Device device_;
  ThreadPool pool_{16};
  Bus bus_;
  std::unique_ptr<groth16::Backend> backend_;
  Stream stream_{Rank::steps};
  Mailbox mailbox_;
  double ceiling_ = 0;  // word products a millisecond
};

}  // namespace
}  // namespace filprove::cuda

int main(int argc, char** argv) try {
  using namespace filprove;
  const cuda::Devices devices = cuda::find_devices();
  if (devices.usable.empty()) fail(Fault::device, "{}", devices.why_none);
  std::vector<std::string> sizes(argv + 1, argv + argc);
  if (sizes.empty()) sizes = {"20", "23", "27"};

  fmt::print("{}, and each share of its ceiling\n", devices.usable[0].name);
  cuda::use_device(devices.usable[0].ordinal);
  cuda::Bench bench(devices.usable[0]);
  bench.time_trial();
  bench.time_operations();
  for (const std::string& size : sizes) {
    const unsigned long log2 = std::stoul(size);
    if (log2 < 6 || log2 > cuda::Twiddles::kMaxLog2)
      fail(Fault::usage, "LOG2 is from 6 to {}", cuda::Twiddles::kMaxLog2);
    bench.time_kernels(log2);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "kernel_bench: %s\n", error.what());
  return 1;
}
