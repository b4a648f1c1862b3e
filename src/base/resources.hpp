// What this process may use of the machine, and what it has used.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>

namespace filprove {

// The tightest limits of this process's control group and its ancestors, under cgroup v1 or v2.
struct CgroupLimits {
  std::optional<double> cores;
  std::optional<uint64_t> memory_bytes;

  // `root` stands for "/".
  static CgroupLimits read(const std::filesystem::path& root = "/");
};

// The cores in the affinity mask, or the group's quota, rounded up, if that is less.
size_t usable_cores(const CgroupLimits& limits = CgroupLimits::read());

// The machine's RAM, or the group's limit if that is less.
uint64_t usable_memory(const CgroupLimits& limits = CgroupLimits::read());

uint64_t peak_resident_bytes();

// Of all threads, in the program and in the kernel.
double cpu_seconds();

// Whether the CPU has the instructions that filprove is built with. These two use none of them.
inline constexpr char kCpuNeeded[] = "filprove needs a CPU with ADX, BMI2 and AVX2: Intel Broadwell, AMD Zen, or later";
bool cpu_is_supported();
void exit_unless_cpu_is_supported();

}  // namespace filprove
