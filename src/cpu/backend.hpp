// The Backend on the host's cores, over blst.
#pragma once

#include <memory>

#include "base/thread_pool.hpp"
#include "groth16/backend.hpp"

namespace filprove::cpu {

// The pool must outlive the backend.
std::unique_ptr<groth16::Backend> make_backend(ThreadPool& pool);

}  // namespace filprove::cpu
