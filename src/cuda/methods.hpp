// The methods of one backend's kernels, where there are two.
#pragma once

#include "cuda/affine_adder.hpp"
#include "cuda/backend.hpp"
#include "cuda/transforms.hpp"

namespace filprove::cuda {

struct Methods {
  // What `choice` leaves open gets the plain method, which suits small sizes.
  Methods(const KernelChoice& choice, const Device& device, Bus& bus, Rank rank)
      : transforms(bus, choice.tensor == true && device.architecture >= kLeastTensorArchitecture),
        affine(choice.affine == true ? std::make_unique<AffineAdder>(device.processors, rank) : nullptr) {}

  bool are_plain() const { return !affine && !transforms.has_tensor_tables(); }

  Transforms transforms;
  std::unique_ptr<AffineAdder> affine;  // null for XYZZ
};

}  // namespace filprove::cuda
