// CUDA loads a kernel at its first launch, and waits for the whole card to do so, which an urgent backend must never
// do. So every kernel is on a list, and is loaded when such a backend is made.
#pragma once

namespace filprove::cuda {

// For a static initialiser. Returns true.
bool list_kernel(const void* kernel);

// On the current card.
void load_kernels();

}  // namespace filprove::cuda
