// Which methods a card should use.
#pragma once

#include "cuda/backend.hpp"
#include "cuda/bus.hpp"

namespace filprove::cuda {

// The VRAM that the trial takes while it runs. A key that takes less is not worth one.
inline constexpr uint64_t kTrialBytes = 1536 * kMiB;

// Settles what `choice` leaves open, by running both methods on the same data. The fast one is chosen if it is faster
// here, and if it gives the plain one's results. It takes some tenths of a second.
KernelChoice choose_by_trial(KernelChoice choice, const Device& device, Bus& bus);

}  // namespace filprove::cuda
