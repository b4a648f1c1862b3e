// Pieces of keys in pinned host memory. All cards that stream a key share one copy of it.
#pragma once

#include <functional>

#include "cuda/runtime.hpp"
#include "groth16/key_source.hpp"

namespace filprove::cuda {

// Those bytes of a list, in the device's form: the copy that some loaded key holds, or else a new one, which `fill`
// writes. A source with no identity always gets a new one.
std::shared_ptr<const std::byte> host_piece(const groth16::KeySource& source, groth16::List list, uint64_t offset,
                                            size_t bytes, const std::function<void(void* piece)>& fill);

}  // namespace filprove::cuda
