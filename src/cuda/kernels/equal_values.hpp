// Finding the terms whose scalars are equal. Each such class is led by one of its terms.
#pragma once

#include "cuda/kernels/terms.hpp"

namespace filprove::cuda {

struct Classes {
  struct Sizes {
    SetSizes chosen;
    uint32_t classes, members;  // of more than one term, in all sets
  };

  uint32_t* chosen;         // [set · terms + i]: the leaders whose scalar is not zero
  uint32_t* leader_points;  // by class
  Runs members;             // by class, and with room for the most that there can be
  Sizes* sizes;
};

// The terms' points are rotated ones, numbered as in a KeyTable. For each term of each set, the other arrays take 10
// bytes from the arena, and it borrows 20 beyond them.
Classes find_classes(const Stream& stream, const SetScalars& scalars, uint32_t sets, uint32_t terms, uint32_t* chosen,
                     Arena& arena);

}  // namespace filprove::cuda
