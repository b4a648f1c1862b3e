#include "cuda/methods.hpp"

#include <algorithm>

#include "cuda/kernels/arbitrary.hpp"
#include "cuda/msm.hpp"

namespace filprove::cuda {
namespace {

// Sizes at which the data is far larger than any card's cache, as it is in a proof.
class Trial {
 public:
  Trial(const Device& device, Bus& bus) : device_(device), bus_(bus) {}

  double transform_seconds(bool on_tensor_cores) {
    constexpr uint32_t kLog2 = 25;
    const Transforms transforms(bus_, on_tensor_cores);
    Arena arena(memory_.bytes());
    auto* data = arbitrary<Scalar>(arena, 1U << kLog2);
    return least_seconds([&] { transforms.evaluate(stream_, data, kLog2, Points::coset); });
  }

  // The formulas do not involve the curve, so any coordinates will do.
  double addition_seconds(bool affine) {
    constexpr uint32_t kPoints = 1U << 22, kEntries = 1U << 25;
    AffineAdder adder(device_.processors, Rank::transfers);
    Arena arena(memory_.bytes());
    const auto* scalars = arbitrary<Scalar>(arena, kPoints);
    const auto* points = arbitrary<StoredAffine<1>>(arena, kPoints);
    Accumulator accumulator(stream_, arena, kEntries, affine ? &adder : nullptr);
    Msm<1> msm(accumulator, arena, {.count = 16});
    return least_seconds([&] { msm.add({scalars, nullptr, 0, kPoints}, points); });
  }

 private:
  template <class T>
  T* arbitrary(Arena& arena, size_t count) {
    T* values = arena.take<T>(count);
    fill_arbitrary(stream_, reinterpret_cast<Words<4>*>(values), count * sizeof(T) / sizeof(Words<4>));
    return values;
  }

  // The first run also brings the card's clock up.
  double least_seconds(const std::function<void()>& work) { return std::min(stream_.time(work), stream_.time(work)); }

  const Device& device_;
  Bus& bus_;
  Stream stream_{Rank::transfers};
  DeviceMemory memory_{kTrialBytes - 64 * kMiB};  // The rest is for the transforms' tables.
};

}  // namespace

KernelChoice choose_by_trial(KernelChoice choice, const Device& device, Bus& bus) {
  if (device.architecture < kLeastTensorArchitecture) choice.tensor = false;
  if (choice.affine && choice.tensor) return choice;
  Trial trial(device, bus);
  if (!choice.affine) choice.affine = trial.addition_seconds(true) < trial.addition_seconds(false);
  if (!choice.tensor) choice.tensor = trial.transform_seconds(true) < trial.transform_seconds(false);
  return choice;
}

Methods::Methods(const KernelChoice& choice, const Device& device, Bus& bus, Rank rank)
    : transforms(bus, choice.tensor == true && device.architecture >= kLeastTensorArchitecture) {
  if (choice.affine == true) affine = std::make_unique<AffineAdder>(device.processors, rank, choice.at_any_size);
}

}  // namespace filprove::cuda
