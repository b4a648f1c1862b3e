#include "cuda/bus.hpp"

#include <cstring>

namespace filprove::cuda {

Bus::Bus(int ordinal, ThreadPool& pool, bool urgent)
    : ordinal_(ordinal), pool_(pool), ferries_([urgent] { return std::make_unique<Ferry>(urgent); }) {}

void Bus::for_pieces(size_t bytes, size_t piece_bytes, const Carry& carry) {
  pool_.for_ranges(bytes, piece_bytes, [&](size_t begin, size_t end) {
    const OnDevice device(ordinal_);
    const auto ferry = ferries_.borrow();
    carry(*ferry, begin, end - begin);
  });
}

void Bus::upload(void* to, std::span<const std::byte> from) {
  for_pieces(from.size(), Ferry::kBytes, [&](Ferry& ferry, size_t offset, size_t bytes) {
    std::memcpy(ferry.cargo(), &from[offset], bytes);
    ferry.stream.copy(static_cast<std::byte*>(to) + offset, ferry.cargo(), bytes);
    ferry.stream.finish();
  });
}

}  // namespace filprove::cuda
