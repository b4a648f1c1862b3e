// The methods of one backend's kernels, where there are two, and the trial that chooses between them.
#pragma once

#include "cuda/affine_adder.hpp"
#include "cuda/backend.hpp"
#include "cuda/transforms.hpp"

namespace filprove::cuda {

// The VRAM that the trial takes while it runs. A key that takes less is not worth one.
inline constexpr uint64_t kTrialBytes = 1536 * kMiB;

// Settles what `choice` leaves open, by timing both methods on arbitrary data. It takes some tenths of a second.
KernelChoice choose_by_trial(KernelChoice choice, const Device& device, Bus& bus);

struct Methods {
  // What `choice` leaves open gets the method that suits small sizes.
  Methods(const KernelChoice& choice, const Device& device, Bus& bus, Rank rank);

  Transforms transforms;
  std::unique_ptr<AffineAdder> affine;  // null for XYZZ
};

}  // namespace filprove::cuda
