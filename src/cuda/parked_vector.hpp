// A vector of scalars in pinned host memory, for a card that has room for only one.
#pragma once

#include <functional>

#include "cuda/bus.hpp"
#include "cuda/layout.hpp"

namespace filprove::cuda {

class ParkedVector {
 public:
  ParkedVector(uint32_t size, Bus& bus) : size_(size), bus_(bus) {
    for (uint32_t first = 0; first < size; first += kPiece) pieces_.emplace_back(count(first) * sizeof(Scalar));
  }

  void store(const Stream& stream, const Scalar* vector) {
    for (uint32_t first = 0; first < size_; first += kPiece) {
      bus_.copy(stream, pieces_[first / kPiece].as<Scalar>(), vector + first, count(first) * sizeof(Scalar));
    }
  }

  // Calls `read` for each piece, to launch a kernel that reads it once, straight over the bus.
  using Read = std::function<void(uint32_t first, const Scalar* piece, uint32_t count)>;
  void for_pieces(const Read& read) const {
    for (uint32_t first = 0; first < size_; first += kPiece)
      read(first, pieces_[first / kPiece].as<Scalar>(), count(first));
    bus_.count(size_ * sizeof(Scalar));
  }

 private:
  static constexpr uint32_t kPiece = 32 * kMiB / sizeof(Scalar);

  uint32_t count(uint32_t first) const { return std::min(kPiece, size_ - first); }

  uint32_t size_;
  Bus& bus_;
  std::vector<PinnedMemory> pieces_;
};

}  // namespace filprove::cuda
