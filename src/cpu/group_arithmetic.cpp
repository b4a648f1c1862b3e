#include "cpu/group_arithmetic.hpp"

#include <vector>

namespace filprove::cpu {
namespace {

using groth16::EncodedPoint;

constexpr size_t kPointGrain = 64;

G1 times(const G1& point, const Fr& scalar) {
  if (scalar == Fr::one() || blst_p1_is_inf(&point.raw)) return point;
  return scalar == -Fr::one() ? -point : point * scalar;
}

class CpuGroupArithmetic final : public groth16::GroupArithmetic {
 public:
  CpuGroupArithmetic(ThreadPool& pool, size_t capacity) : pool_(pool), capacity_(capacity) {}

  size_t capacity() const override { return capacity_; }

  void multiply(std::span<EncodedPoint> encoded, std::span<const Fr> scalars) override {
    std::vector<G1> points = decode(encoded);
    for_each(points.size(), [&](size_t i) { points[i] = times(points[i], scalars[i]); });
    encode(points, encoded);
  }

  void butterflies(std::span<EncodedPoint> encoded, std::span<const Fr> twiddles) override {
    std::vector<G1> points = decode(encoded);
    for (size_t blocks = 1; blocks < twiddles.size(); blocks *= 2) {
      const size_t half = points.size() / (2 * blocks);
      for_each(points.size() / 2, [&](size_t i) {
        const size_t block = i / half;
        G1 &u = points[i + block * half], &v = points[i + (block + 1) * half];
        const G1 product = times(v, twiddles[blocks + block]);
        v = u - product;
        u += product;
      });
    }
    encode(points, encoded);
  }

 private:
  template <class Body>
  void for_each(size_t count, const Body& body) const {
    pool_.for_ranges(count, kPointGrain, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) body(i);
    });
  }

  std::vector<G1> decode(std::span<const EncodedPoint> encoded) const {
    std::vector<G1> points(encoded.size());
    for_each(points.size(), [&](size_t i) { points[i] = G1(groth16::decode(encoded[i])); });
    return points;
  }

  void encode(std::span<const G1> points, std::span<EncodedPoint> encoded) const {
    pool_.for_ranges(points.size(), kPointGrain, [&](size_t begin, size_t end) {
      groth16::encode_all(points.subspan(begin, end - begin), encoded.subspan(begin));
    });
  }

  ThreadPool& pool_;
  size_t capacity_;
};

}  // namespace

std::unique_ptr<groth16::GroupArithmetic> make_group_arithmetic(ThreadPool& pool, size_t capacity) {
  return std::make_unique<CpuGroupArithmetic>(pool, capacity);
}

}  // namespace filprove::cpu
