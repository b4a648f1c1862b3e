// The points of a key that wait in pinned host memory, for all cards that stream them.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "groth16/plan.hpp"

namespace filprove::groth16 {

// The VRAM through which points pass as they are pinned. No plan counts it.
inline constexpr uint64_t kPinningVram = kMaxPieceBytes / 2;

// One stretch of each list, in bytes from the list's start.
struct PinnedRanges {
  struct Range {
    uint64_t begin = 0, end = 0;
    bool operator==(const Range&) const = default;
  };

  static PinnedRanges of(const Plan& plan);

  // The least that covers both.
  PinnedRanges operator|(const PinnedRanges& other) const;
  bool covers(const PinnedRanges& other) const { return (*this | other).lists == lists; }
  uint64_t bytes() const;

  std::array<Range, kLists.size()> lists{};
  uint64_t piece_bytes = 0;
};

// Piece i of a list begins at its byte i · piece_bytes, and is in the device's form. Pieces are only ever added, so
// steps can read some while others are being pinned. Any thread may call it.
class PinnedPoints {
 public:
  const std::byte* piece(List list, uint64_t index) const;  // null if it is not there yet
  void add(List list, uint64_t index, std::shared_ptr<const std::byte> piece);

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<List, uint64_t>, std::shared_ptr<const std::byte>> pieces_;
};

}  // namespace filprove::groth16
