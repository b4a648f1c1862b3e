#include "base/resources.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace filprove {
namespace {

namespace fs = std::filesystem;

// The positive numbers that a file begins with. "max" and −1, which mean no limit, end the list.
std::vector<uint64_t> numbers_in(const fs::path& path) {
  std::ifstream file(path);
  std::vector<uint64_t> numbers;
  for (int64_t number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

template <class T>
void tighten(std::optional<T>& limit, T value) {
  limit = std::min(limit.value_or(value), value);
}

void read_group(const fs::path& group, CgroupLimits& limits) {
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    for (const uint64_t bytes : numbers_in(group / name)) tighten(limits.memory_bytes, bytes);
  }
  std::vector<uint64_t> quota_and_period;
  for (const char* name : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
    for (const uint64_t number : numbers_in(group / name)) quota_and_period.push_back(number);
  }
  if (quota_and_period.size() == 2) tighten(limits.cores, double(quota_and_period[0]) / double(quota_and_period[1]));
}

}  // namespace

// Each line of /proc/self/cgroup is ID:CONTROLLERS:PATH, with no controllers under v2. A container may see its own
// group at the top of the mount, whatever the path says, so every level down to the path is read.
CgroupLimits CgroupLimits::read(const fs::path& root) {
  CgroupLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    fs::path group = root / "sys/fs/cgroup" / controllers;
    read_group(group, limits);
    for (const fs::path& level : fs::path(path).relative_path()) read_group(group /= level, limits);
  }
  return limits;
}

size_t usable_cores(const CgroupLimits& limits) {
  cpu_set_t mask;
  size_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : std::thread::hardware_concurrency();
  if (limits.cores) cores = std::min(cores, size_t(std::ceil(*limits.cores)));
  return std::max<size_t>(cores, 1);
}

uint64_t usable_memory(const CgroupLimits& limits) {
  const uint64_t installed = uint64_t(sysconf(_SC_PHYS_PAGES)) * uint64_t(sysconf(_SC_PAGESIZE));
  return std::min(installed, limits.memory_bytes.value_or(installed));
}

uint64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return uint64_t(usage.ru_maxrss) * 1024;
}

double cpu_seconds() { return double(std::clock()) / CLOCKS_PER_SEC; }

[[gnu::target("arch=x86-64")]] bool cpu_is_supported() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("adx") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("avx2");
}

[[gnu::target("arch=x86-64")]] void exit_unless_cpu_is_supported() {
  if (cpu_is_supported()) return;
  std::fprintf(stderr, "error: %s\n", kCpuNeeded);
  _exit(1);
}

}  // namespace filprove
