#include "cuda/generator.hpp"

#include <cstring>

#include "cuda/host_types.hpp"
#include "cuda/kernels/key_points.hpp"

namespace filprove::cuda {
namespace {

constexpr size_t kWorkspaces = 4;  // enough for copies and the kernels' serial tails to overlap

template <int D>
constexpr size_t kPiecePoints = Staging::kBytes / sizeof(StoredAffine<D>);

template <int D>
std::unique_ptr<DeviceMemory> make_workspace() {
  return std::make_unique<DeviceMemory>(kPiecePoints<D> * (sizeof(Scalar) + sizeof(StoredXyzz<D>)) + Staging::kBytes);
}

}  // namespace

template <int D>
Generator<D>::Generator(Bus& bus) : bus_(bus), workspaces_(make_workspace<D>, kWorkspaces) {}

template <int D>
void Generator<D>::build_table() {
  using Group = HostGroup<D>;
  std::vector<Affine<Group>> table(GeneratorTable::kWindows * GeneratorTable::kMultiples);
  bus_.pool().for_each(GeneratorTable::kWindows, [&](size_t window) {
    const auto base = (HostPoint<D>::generator() * Fr(2).pow_vartime(window * GeneratorTable::kWidth)).affine();
    std::vector<HostPoint<D>> multiples(GeneratorTable::kMultiples);
    HostPoint<D> sum;
    for (HostPoint<D>& multiple : multiples) multiple = sum += base;
    const typename Group::RawJacobian* contiguous[] = {&multiples[0].raw, nullptr};
    Group::batch_to_affine(&table[window * multiples.size()].raw, contiguous, multiples.size());
  });
  table_ = DeviceMemory(std::span(table).size_bytes());
  bus_.upload(table_.as<void>(), std::as_bytes(std::span(table)));
}

template <int D>
void Generator<D>::multiply(std::span<const Fr> scalars, std::span<uint8_t> encoded) {
  std::call_once(built_, [this] { build_table(); });
  bus_.for_pieces(encoded.size(), Staging::kBytes, [&](Staging& staging, size_t offset, size_t bytes) {
    const auto piece = scalars.subspan(offset / sizeof(StoredAffine<D>), bytes / sizeof(StoredAffine<D>));
    std::memcpy(staging.data(), piece.data(), piece.size_bytes());
    {
      const auto workspace = workspaces_.borrow();
      Arena arena(workspace->bytes());
      auto* device_scalars = arena.take<Scalar>(piece.size());
      auto* scratch = arena.take<StoredXyzz<D>>(piece.size());
      auto* points = arena.take<StoredAffine<D>>(piece.size());
      bus_.copy(staging.stream, device_scalars, staging.data(), piece.size_bytes());
      KeyPoints<D>::generate(staging.stream, table_.as<StoredAffine<D>>(), device_scalars, piece.size(), scratch,
                             points);
      bus_.copy(staging.stream, staging.data(), points, bytes);
      staging.stream.finish();
    }
    std::memcpy(&encoded[offset], staging.data(), bytes);
  });
}

template class Generator<1>;
template class Generator<2>;

}  // namespace filprove::cuda
