#include "service/status.hpp"

#include <unistd.h>

#include <fstream>

#include "base/log_queue.hpp"
#include "base/resources.hpp"

namespace filprove::service {
namespace {

size_t entries_in(const char* folder) {
  std::error_code unreadable;
  return std::ranges::distance(std::filesystem::directory_iterator(folder, unreadable));
}

}  // namespace

ProcessStatus ProcessStatus::read() {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return {.cpu_seconds = filprove::cpu_seconds(),
          .resident_bytes = pages * ::sysconf(_SC_PAGESIZE),
          .peak_resident_bytes = filprove::peak_resident_bytes(),
          .threads = entries_in("/proc/self/task"),
          .descriptors = entries_in("/proc/self/fd"),
          .dropped_log_lines = log::dropped_lines()};
}

size_t Status::count(JobStatus::State state, std::optional<filecoin::Kind> kind) const {
  return std::ranges::count_if(
      jobs, [&](const JobStatus& job) { return job.state == state && job.kind == kind.value_or(job.kind); });
}

std::string status_name(filecoin::Kind kind) {
  std::string name(filecoin::names(kind).label);
  std::ranges::replace(name, '_', '-');
  return name;
}

}  // namespace filprove::service
