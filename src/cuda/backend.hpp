// The Backend on an NVIDIA GPU. This, kernel_choice.hpp and group_arithmetic.hpp are the folder's public headers, and
// serve builds without CUDA too.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/thread_pool.hpp"
#include "cuda/kernel_choice.hpp"
#include "groth16/backend.hpp"

namespace filprove::cuda {

struct Device {
  int ordinal = 0;
  std::string name;
  uint64_t memory_bytes = 0;
  std::string address;   // on the PCI bus, as Linux writes it: "0000:c1:00.0"
  int architecture = 0;  // 86 for sm_86
  uint32_t processors = 0;
  std::string uuid;  // as nvidia-smi writes it: "GPU-5f3c…"
};

struct Devices {
  std::vector<Device> usable;
  std::string why_none;              // no driver, an old one, no card, no kernels for it, or no CUDA in this build
  std::vector<std::string> skipped;  // why each other card cannot be used
  std::string driver;                // the CUDA version that it serves: "12.9"
};

Devices find_devices();

// The architectures that this build has kernels for: 86 for sm_86. It needs no driver.
std::vector<int> architectures();

// What a backend on that card would choose. The trial takes some tenths of a second, and 1.5 GiB of VRAM.
KernelChoice choose_kernels(int ordinal, ThreadPool& pool, const KernelChoice& setting = {});

enum class Urgency {
  normal,
  urgent,  // its thread blocks start before those of any normal backend on the same card
};

// Backends on one card share only its processors and its memory. The pool reads keys and copies witnesses, and must
// outlive the backend. A benchmark can emulate a slower link with `upload_limit`, in bytes a second of streamed points.
//
// A normal backend settles its choice of kernels when it loads its first large key. An urgent one never waits for that.
std::unique_ptr<groth16::Backend> make_backend(int ordinal, ThreadPool& pool, Urgency urgency = Urgency::normal,
                                               std::optional<uint64_t> upload_limit = {},
                                               const KernelChoice& kernels = {});

}  // namespace filprove::cuda
