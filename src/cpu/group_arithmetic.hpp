// The arithmetic of deriving a key, on the host's cores. It serves small circuits: a product takes about 0.1 ms.
#pragma once

#include <memory>

#include "base/thread_pool.hpp"
#include "groth16/group_arithmetic.hpp"

namespace filprove::cpu {

// The pool must outlive it.
std::unique_ptr<groth16::GroupArithmetic> make_group_arithmetic(ThreadPool& pool, size_t capacity = 1 << 14);

}  // namespace filprove::cpu
