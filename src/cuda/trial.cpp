#include "cuda/trial.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "base/log.hpp"
#include "cuda/buckets.hpp"
#include "cuda/kernels/arbitrary.hpp"
#include "cuda/kernels/sort.hpp"
#include "cuda/known_points.hpp"
#include "cuda/transforms.hpp"

namespace filprove::cuda {
namespace {

// Sizes at which the data is far larger than any card's cache, as it is in a proof.
#ifdef FILPROVE_EMULATED
constexpr uint32_t kTransformLog2 = kLeastTensorLog2, kPointsLog2 = 9;
constexpr uint64_t kMemoryBytes = 8 * kMiB;
#else
constexpr uint32_t kTransformLog2 = 25, kPointsLog2 = 22;
constexpr uint64_t kMemoryBytes = kTrialBytes - 64 * kMiB;  // The rest is for the transforms' tables.
#endif

// The host launches a handful of kernels for a transform, but some hundred for a pass of affine additions.
constexpr size_t kTransformRuns = 2, kAddingRuns = 4;

template <class Result>
struct Run {
  double seconds;
  Result result;
};

class Trial {
 public:
  Trial(const Device& device, Bus& bus) : device_(device), bus_(bus) {}

  bool tensor_wins() {
    const Transforms transforms(bus_, true);
    const auto tensor = transform(transforms, false), plain = transform(transforms, true);
    return agree("tensor", tensor.result == plain.result) && tensor.seconds <= plain.seconds;
  }

  // G2 has kernels of its own, so it is compared too.
  bool affine_wins() {
    const auto [affine, xyzz] = add<1>(kPointsLog2);
    const auto [affine_in_g2, xyzz_in_g2] = add<2>(kPointsLog2 - 3);
    return agree("affine", affine.result == xyzz.result && affine_in_g2.result == xyzz_in_g2.result) &&
           affine.seconds <= xyzz.seconds;
  }

 private:
  bool agree(std::string_view method, bool are_equal) const {
    if (!are_equal) {
      log::warn("The {} kernels gave a wrong result in a test on GPU {}, so filprove does not use them there", method,
                device_.ordinal);
    }
    return are_equal;
  }

  // The least of several runs, since a WinningPoSt may share the card with any one. The host does not wait between
  // them, so it gets ahead of the card, and a busy CPU cannot delay the later runs' launches.
  double least_seconds(size_t runs, const std::function<void()>& launch) {
    std::vector<Event> marks(runs + 1);
    marks[0].record(stream_);
    for (size_t run = 1; run <= runs; ++run) launch(), marks[run].record(stream_);
    marks[runs].wait();
    double least = std::numeric_limits<double>::max();
    for (size_t run = 1; run <= runs; ++run) least = std::min(least, marks[run].since(marks[run - 1]));
    return least;
  }

  // The route has every kind of pass. One more transform then makes each element depend on all.
  Run<Fr> transform(const Transforms& transforms, bool plain) {
    auto* data = Arena(memory_.bytes()).take<Scalar>(1U << kTransformLog2);
    const Leg back = Leg::interpolate(Points::domain);
    const Route route{data, kTransformLog2, {back, Leg::evaluate(Points::coset, {.degree = true}), back}};
    fill_arbitrary(stream_, reinterpret_cast<Words<4>*>(data), 2U << kTransformLog2);
    const double seconds = least_seconds(kTransformRuns, [&] { transforms.run(stream_, route, plain); });
    transforms.run(stream_, {data, kTransformLog2, {Leg::evaluate(Points::coset)}}, true);
    return {seconds, std::bit_cast<Fr>(mailbox_.fetch(stream_, data))};
  }

  // Each point goes into a bucket of each window, and a bucket gets 16 on average. The first pass finds the buckets
  // empty, so it is not timed. The result is the buckets' planes.
  template <int D>
  std::array<Run<std::vector<HostPoint<D>>>, 2> add(uint32_t log2) {
    constexpr uint32_t kWindowBits = 3;
    const uint32_t count = 1U << log2, bits = log2 - 4;
    Arena arena(memory_.bytes());
    const Addends<D> points(repeated_points<D>(arena, count));
    const KeyTable table{
        arena.take<uint32_t>(count << kWindowBits), count, 1U << bits, points.each, 1, 1U << kWindowBits};
    fill_arbitrary_keys(stream_, table);
    const Runs runs = sort(stream_, table, arena);

    // Each cut is counted once, because the host has to wait for a count.
    std::map<std::pair<uint32_t, bool>, Census> counted;
    auto* counters = arena.take<Census>(1);
    const auto count_once = [&](Cut cut) {
      const auto [place, is_new] = counted.try_emplace({cut.longest, cut.continues});
      if (is_new) place->second = count_slices({stream_, mailbox_}, runs, cut, counters);
      return place->second;
    };

    AffineAdder adder(device_.processors, Rank::transfers);
    const auto run = [&](bool affine) {
      Arena scratch = arena, results({results_.as<std::byte>(), kResultBytes});
      Buckets<D> buckets({stream_, mailbox_, &adder}, scratch, runs.buckets, affine);
      const auto pass = [&] { buckets.add(runs, count << kWindowBits, points, scratch, count_once); };
      pass();
      const double seconds = least_seconds(kAddingRuns, pass);
      const StoredJacobian<D>* planes = buckets.reduce(bits + kWindowBits, scratch, results);
      stream_.finish();
      std::vector<HostPoint<D>> sums(bits + kWindowBits + 1);
      std::transform(planes, planes + sums.size(), sums.begin(), to_host<D>);
      return Run{seconds, std::move(sums)};
    };
    return {run(true), run(false)};
  }

  template <int D>
  const StoredAffine<D>* repeated_points(Arena& arena, uint32_t count) {
    const std::vector<Affine<HostGroup<D>>>& known = known_points<D>();
    auto* points = arena.take<StoredAffine<D>>(count);
    size_t filled = std::min<size_t>(known.size(), count);
    stream_.finish();
    bus_.upload(points, std::as_bytes(std::span(known).first(filled)));
    for (; filled < count; filled *= 2)
      stream_.copy(points + filled, points, std::min(filled, count - filled) * sizeof *points);
    return points;
  }

  static constexpr size_t kResultBytes = 32 * sizeof(StoredJacobian<2>);

  const Device& device_;
  Bus& bus_;
  Stream stream_{Rank::transfers};
  Mailbox mailbox_;
  DeviceMemory memory_{kMemoryBytes};
  PinnedMemory results_{kResultBytes};
};

}  // namespace

KernelChoice choose_by_trial(KernelChoice choice, const Device& device, Bus& bus) {
  if (device.architecture < kLeastTensorArchitecture) choice.tensor = false;
  if (choice.affine && choice.tensor) return choice;
  Trial trial(device, bus);
  if (!choice.affine) choice.affine = trial.affine_wins();
  if (!choice.tensor) choice.tensor = trial.tensor_wins();
  return choice;
}

}  // namespace filprove::cuda
