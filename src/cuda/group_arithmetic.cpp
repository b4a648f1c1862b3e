#include "cuda/group_arithmetic.hpp"

#include <cstring>

#include "cuda/bus.hpp"
#include "cuda/host_types.hpp"
#include "cuda/kernels/key_points.hpp"
#include "cuda/kernels/point_products.hpp"

namespace filprove::cuda {
namespace {

using groth16::EncodedPoint;

// A call keeps the card busy for seconds, so its copies need not overlap its kernels.
class CudaGroupArithmetic final : public groth16::GroupArithmetic {
 public:
  // The card must be the current one.
  CudaGroupArithmetic(int ordinal, ThreadPool& pool, size_t capacity)
      : capacity_(capacity),
        bus_(ordinal, pool, Rank::transfers),
        affine_(capacity * sizeof(StoredAffine<1>)),
        points_(capacity * sizeof(StoredXyzz<1>)),
        scalars_(capacity * sizeof(Scalar)) {}

  ~CudaGroupArithmetic() override { use_device_unchecked(bus_.ordinal()); }

  size_t capacity() const override { return capacity_; }

  void multiply(std::span<EncodedPoint> encoded, std::span<const Fr> scalars) override {
    upload(encoded, scalars);
    products(encoded.size()).multiply(scalars_.as<Scalar>());
    download(encoded);
  }

  void butterflies(std::span<EncodedPoint> encoded, std::span<const Fr> twiddles) override {
    upload(encoded, twiddles);
    const PointProducts steps = products(encoded.size());
    const uint32_t levels = std::countr_zero(twiddles.size());
    if (levels % 2 == 1) steps.one_level(0, scalars_.as<Scalar>());
    for (uint32_t level = levels % 2; level < levels; level += 2) {
      steps.two_levels(level, scalars_.as<Scalar>(), to_device(twiddles[3] * twiddles[2].inverse()));
    }
    download(encoded);
  }

 private:
  StoredAffine<1>* affine() const { return affine_.as<StoredAffine<1>>(); }
  StoredXyzz<1>* points() const { return points_.as<StoredXyzz<1>>(); }
  PointProducts products(size_t count) const { return {stream_, points(), uint32_t(count), beta_}; }

  void upload(std::span<const EncodedPoint> encoded, std::span<const Fr> scalars) {
    if (std::max(encoded.size(), scalars.size()) > capacity_) fail(Fault::internal, "too many points for one call");
    use_device(bus_.ordinal());
    bus_.upload(affine(), std::as_bytes(encoded));
    bus_.upload(scalars_.as<void>(), std::as_bytes(scalars));

    const auto count = uint32_t(encoded.size());
    uint32_t& bad = *verdict_.as<uint32_t>() = count;
    KeyPoints<1>::decode(stream_, affine(), count, &bad);
    KeyPoints<1>::widen(stream_, affine(), count, points());
    stream_.finish();
    if (bad != count) groth16::reject_computed_point();
  }

  void download(std::span<EncodedPoint> encoded) {
    KeyPoints<1>::encode(stream_, points(), encoded.size(), affine());
    stream_.finish();
    bus_.for_pieces(encoded.size_bytes(), Staging::kBytes, [&](Staging& staging, size_t offset, size_t bytes) {
      bus_.copy(staging.stream, staging.data(), affine_.as<std::byte>() + offset, bytes);
      staging.stream.finish();
      std::memcpy(&encoded[offset / sizeof(EncodedPoint)], staging.data(), bytes);
    });
  }

  size_t capacity_;
  Coordinate<1> beta_{x_factor<1>(omega() + Fr::one())};
  Stream stream_{Rank::steps};
  Bus bus_;
  DeviceMemory affine_, points_, scalars_;
  PinnedMemory verdict_{sizeof(uint32_t)};
};

}  // namespace

std::unique_ptr<groth16::GroupArithmetic> make_group_arithmetic(int ordinal, ThreadPool& pool, size_t capacity) {
  use_device(ordinal);
  return std::make_unique<CudaGroupArithmetic>(ordinal, pool, capacity);
}

}  // namespace filprove::cuda
