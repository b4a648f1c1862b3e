// Two kernels have two methods each, and which is faster depends on the card. All give the same points.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace filprove::cuda {

// What is empty, a card settles by a trial.
struct KernelChoice {
  std::optional<bool> affine;  // or XYZZ, for additions to buckets
  std::optional<bool> tensor;  // or plain, for butterflies. A card before sm_80 has only the plain ones
  bool at_any_size = false;    // for tests: a sum takes a large one's paths, although it is too small to gain by them

  // Reads "auto", or a list with at most one of "affine" and "xyzz" and one of "tensor" and "plain". Fails with
  // Fault::usage.
  static KernelChoice parse(std::string_view text);

  // What parse() reads.
  std::string text() const;
};

}  // namespace filprove::cuda
